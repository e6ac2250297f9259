# `critical` wakes someone, and `warning` can wait for the morning. rules_test.yml has cases for each rule.
groups:
  - name: threshold-monitor-models
    rules:
      # The daemon has weighed the evidence, so these need no `for`. Looking back carries them across its restarts.
      - record: threshold_monitor:firing
        expr: last_over_time(threshold_monitor_alert[10m]) == 1

      - alert: RecallDrop
        expr: threshold_monitor:firing{name="recall_drop"}
        labels: {severity: critical}
        annotations:
          summary: 'Recall of {{ $labels.model }} has dropped'
          runbook: docs/runbook.md#recalldrop

      - alert: PrecisionDrop
        expr: threshold_monitor:firing{name="precision_drop"}
        labels: {severity: warning}
        annotations:
          summary: 'Precision of {{ $labels.model }} has dropped'
          runbook: docs/runbook.md#precisiondrop

      - alert: CostRise
        expr: threshold_monitor:firing{name="cost_rise"}
        labels: {severity: warning}
        annotations:
          summary: 'The cost of {{ $labels.model }} has risen'
          runbook: docs/runbook.md#costrise

      - alert: ConstraintBroken
        expr: threshold_monitor:firing{name="constraint_broken"}
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.model }} breaks a configured constraint'
          runbook: docs/runbook.md#constraintbroken

      - alert: ObjectiveDecay
        expr: threshold_monitor:firing{name="objective_decay"}
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.model }} has got worse, even at its best threshold'
          runbook: docs/runbook.md#objectivedecay

      - alert: NoBetterThanRandom
        expr: threshold_monitor:firing{name="no_better_than_random"}
        labels: {severity: critical}
        annotations:
          summary: 'The scores of {{ $labels.model }} are no better than random'
          runbook: docs/runbook.md#nobetterthanrandom

      - alert: ScoreDrift
        expr: threshold_monitor:firing{name="score_drift"}
        labels: {severity: warning}
        annotations:
          summary: 'The scores of {{ $labels.model }} have drifted'
          runbook: docs/runbook.md#scoredrift

      - alert: FlagRateShift
        expr: threshold_monitor:firing{name="flag_rate_shift"}
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.model }} flags a different share of its predictions'
          runbook: docs/runbook.md#flagrateshift

      - alert: PredictionsStopped
        expr: threshold_monitor:firing{name="predictions_stopped"}
        labels: {severity: critical}
        annotations:
          summary: 'Predictions of {{ $labels.model }} have stopped'
          runbook: docs/runbook.md#predictionsstopped

      - alert: LabelsStopped
        expr: threshold_monitor:firing{name="labels_stopped"}
        labels: {severity: warning}
        annotations:
          summary: 'Labels of {{ $labels.model }} have stopped'
          runbook: docs/runbook.md#labelsstopped

      - alert: ManyOrphans
        expr: threshold_monitor:firing{name="many_orphans"}
        labels: {severity: warning}
        annotations:
          summary: 'Many labels match no prediction'
          runbook: docs/runbook.md#manyorphans

      - alert: ManyRejects
        expr: threshold_monitor:firing{name="many_rejects"}
        labels: {severity: warning}
        annotations:
          summary: 'Many messages are rejected'
          runbook: docs/runbook.md#manyrejects

      - alert: SegmentAlert
        expr: last_over_time(threshold_monitor_segment_alert[10m]) == 1
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.model }} has {{ $labels.name }} where {{ $labels.segment }} is {{ $labels.value }}'
          runbook: docs/runbook.md#segmentalert

      # Set your own floor, in both lines. The second excuses a window with too few positives to tell.
      - alert: RecallBelowFloor
        expr: |
          threshold_monitor_recall{view="settled", point="current"} < 0.75
          unless ignoring (point, ratio, end) threshold_monitor_interval{ratio="recall", end="high"} >= 0.75
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'Recall of {{ $labels.model }} over {{ $labels.window }} is {{ $value | humanizePercentage }}'
          runbook: docs/runbook.md#recallbelowfloor

      # Neither a change of reason nor a restart starts the day again.
      - alert: RecommendationHeld
        expr: max without (reason) (last_over_time(threshold_monitor_recommendation_held[10m])) == 1
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: 'The recommendation for {{ $labels.model }} has been on hold for a day'
          runbook: docs/runbook.md#recommendationheld

  - name: threshold-monitor-daemon
    rules:
      # An average, so that a daemon that keeps crashing counts as down.
      - alert: ThresholdMonitorDown
        expr: avg_over_time(up{job="threshold-monitor"}[5m]) < 0.5 or absent(up{job="threshold-monitor"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: 'The monitor is down, so no model is being watched'
          runbook: docs/runbook.md#thresholdmonitordown

      - alert: ThresholdMonitorUnhealthy
        expr: threshold_monitor_healthy == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} has stopped reading or sweeping; its /healthz says why'
          runbook: docs/runbook.md#thresholdmonitorunhealthy

      - alert: ThresholdMonitorKafkaAway
        expr: threshold_monitor_kafka_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} gets no answer from Kafka'
          runbook: docs/runbook.md#thresholdmonitorkafkaaway

      # Only a sweep renews caught_up, and sweeps may be a day apart. So a large lag is enough by itself.
      - alert: ThresholdMonitorLagging
        expr: |
          sum without (topic, partition) (threshold_monitor_lag_records) > 1e6
          or (sum without (topic, partition) (threshold_monitor_lag_records) > 0 and threshold_monitor_caught_up == 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} is {{ $value | humanize }} records behind'
          runbook: docs/runbook.md#thresholdmonitorlagging

      # Keep this well above checkpoint_every.
      - alert: ThresholdMonitorCheckpointStale
        expr: threshold_monitor_checkpoint_age_seconds > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} has written no checkpoint for {{ $value | humanizeDuration }}'
          runbook: docs/runbook.md#thresholdmonitorcheckpointstale

      # The wait is longer than the range, so that one failure is not enough.
      - alert: ThresholdMonitorPublishFailing
        expr: increase(threshold_monitor_publish_failures_total[15m]) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} keeps failing to publish'
          runbook: docs/runbook.md#thresholdmonitorpublishfailing

      - alert: ThresholdMonitorChangeUnpublished
        expr: threshold_monitor_thresholds_unpublished > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} has a change of threshold that has not reached serving'
          runbook: docs/runbook.md#thresholdmonitorchangeunpublished

      - alert: ThresholdMonitorPinForgotten
        expr: time() - threshold_monitor_pinned_timestamp_seconds > 3 * 86400
        labels: {severity: warning}
        annotations:
          summary: 'The threshold of {{ $labels.model }} has been pinned for more than three days'
          runbook: docs/runbook.md#thresholdmonitorpinforgotten

      - alert: ThresholdMonitorTopicDisturbed
        expr: increase(threshold_monitor_output_disturbances_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} found an output topic deleted, emptied or written to by another'
          runbook: docs/runbook.md#thresholdmonitortopicdisturbed

      - alert: ThresholdMonitorStandingBy
        expr: threshold_monitor_standing_by > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} publishes no thresholds, because another daemon does'
          runbook: docs/runbook.md#thresholdmonitorstandingby

      - alert: ThresholdMonitorReloadRefused
        expr: threshold_monitor_config_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} refused its new configuration, and runs the old one'
          runbook: docs/runbook.md#thresholdmonitorreloadrefused

      - alert: ThresholdMonitorMemoryNearLimit
        expr: threshold_monitor_state_bytes / threshold_monitor_state_limit_bytes > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'The state of {{ $labels.instance }} takes {{ $value | humanizePercentage }} of its memory limit'
          runbook: docs/runbook.md#thresholdmonitormemorynearlimit
