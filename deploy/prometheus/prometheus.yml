global:  # quick, for the demo's fast clock; 30s is enough for real traffic
  scrape_interval: 5s
  evaluation_interval: 5s
  external_labels:
    monitor_url: http://127.0.0.1:9464  # the page as people reach it, for the links in notifications

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  - job_name: threshold-monitor  # ThresholdMonitorDown looks for this name
    static_configs:
      - targets: [monitor:9464]
