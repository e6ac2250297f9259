rule_files: [rules.yml]
tests:
  - name: each of the daemon's alerts has a rule, which fires in that alert's minute alone
    interval: 1m
    external_labels: {monitor_url: 'https://monitor.example'}
    input_series:
      - series: threshold_monitor_alert{name="recall_drop", model="fraud"}
        values: 0x0 1 0x12
      - series: threshold_monitor_alert{name="precision_drop", model="fraud"}
        values: 0x1 1 0x11
      - series: threshold_monitor_alert{name="cost_rise", model="fraud"}
        values: 0x2 1 0x10
      - series: threshold_monitor_alert{name="constraint_broken", model="fraud"}
        values: 0x3 1 0x9
      - series: threshold_monitor_alert{name="objective_decay", model="fraud"}
        values: 0x4 1 0x8
      - series: threshold_monitor_alert{name="no_better_than_random", model="fraud"}
        values: 0x5 1 0x7
      - series: threshold_monitor_alert{name="score_drift", model="fraud"}
        values: 0x6 1 0x6
      - series: threshold_monitor_alert{name="flag_rate_shift", model="fraud"}
        values: 0x7 1 0x5
      - series: threshold_monitor_alert{name="predictions_stopped", model="fraud"}
        values: 0x8 1 0x4
      - series: threshold_monitor_alert{name="labels_stopped", model="fraud"}
        values: 0x9 1 0x3
      - series: threshold_monitor_alert{name="many_orphans", model="fraud"}
        values: 0x10 1 0x2
      - series: threshold_monitor_alert{name="many_rejects", model="fraud"}
        values: 0x11 1 0x1
    alert_rule_test:
      - {eval_time: 0m, alertname: RecallDrop, exp_alerts: []}
      - eval_time: 1m
        alertname: RecallDrop
        exp_alerts:
          - exp_labels: {severity: critical, name: recall_drop, model: fraud}
            exp_annotations:
              summary: Recall of fraud has dropped
              runbook: https://monitor.example/runbook#recalldrop
              <<: &fraud {page: 'https://monitor.example/#overview?model=fraud', description: The runbook has the steps.}
      - {eval_time: 1m, alertname: PrecisionDrop, exp_alerts: []}
      - eval_time: 2m
        alertname: PrecisionDrop
        exp_alerts:
          - exp_labels: {severity: warning, name: precision_drop, model: fraud}
            exp_annotations:
              summary: Precision of fraud has dropped
              runbook: https://monitor.example/runbook#precisiondrop
              <<: *fraud
      - {eval_time: 2m, alertname: CostRise, exp_alerts: []}
      - eval_time: 3m
        alertname: CostRise
        exp_alerts:
          - exp_labels: {severity: warning, name: cost_rise, model: fraud}
            exp_annotations:
              summary: The cost of fraud has risen
              runbook: https://monitor.example/runbook#costrise
              <<: *fraud
      - {eval_time: 3m, alertname: ConstraintBroken, exp_alerts: []}
      - eval_time: 4m
        alertname: ConstraintBroken
        exp_alerts:
          - exp_labels: {severity: critical, name: constraint_broken, model: fraud}
            exp_annotations:
              summary: fraud breaks a configured constraint
              runbook: https://monitor.example/runbook#constraintbroken
              <<: *fraud
      - {eval_time: 4m, alertname: ObjectiveDecay, exp_alerts: []}
      - eval_time: 5m
        alertname: ObjectiveDecay
        exp_alerts:
          - exp_labels: {severity: warning, name: objective_decay, model: fraud}
            exp_annotations:
              summary: fraud has got worse, even at its best threshold
              runbook: https://monitor.example/runbook#objectivedecay
              <<: *fraud
      - {eval_time: 5m, alertname: NoBetterThanRandom, exp_alerts: []}
      - eval_time: 6m
        alertname: NoBetterThanRandom
        exp_alerts:
          - exp_labels: {severity: critical, name: no_better_than_random, model: fraud}
            exp_annotations:
              summary: The scores of fraud are no better than random
              runbook: https://monitor.example/runbook#nobetterthanrandom
              <<: *fraud
      - {eval_time: 6m, alertname: ScoreDrift, exp_alerts: []}
      - eval_time: 7m
        alertname: ScoreDrift
        exp_alerts:
          - exp_labels: {severity: warning, name: score_drift, model: fraud}
            exp_annotations:
              summary: The scores of fraud have drifted
              runbook: https://monitor.example/runbook#scoredrift
              <<: *fraud
      - {eval_time: 7m, alertname: FlagRateShift, exp_alerts: []}
      - eval_time: 8m
        alertname: FlagRateShift
        exp_alerts:
          - exp_labels: {severity: warning, name: flag_rate_shift, model: fraud}
            exp_annotations:
              summary: fraud flags a different share of its predictions
              runbook: https://monitor.example/runbook#flagrateshift
              <<: *fraud
      - {eval_time: 8m, alertname: PredictionsStopped, exp_alerts: []}
      - eval_time: 9m
        alertname: PredictionsStopped
        exp_alerts:
          - exp_labels: {severity: critical, name: predictions_stopped, model: fraud}
            exp_annotations:
              summary: Predictions of fraud have stopped
              runbook: https://monitor.example/runbook#predictionsstopped
              <<: *fraud
      - {eval_time: 9m, alertname: LabelsStopped, exp_alerts: []}
      - eval_time: 10m
        alertname: LabelsStopped
        exp_alerts:
          - exp_labels: {severity: warning, name: labels_stopped, model: fraud}
            exp_annotations:
              summary: Labels of fraud have stopped
              runbook: https://monitor.example/runbook#labelsstopped
              <<: *fraud
      - {eval_time: 10m, alertname: ManyOrphans, exp_alerts: []}
      - eval_time: 11m
        alertname: ManyOrphans
        exp_alerts:
          - exp_labels: {severity: warning, name: many_orphans, model: fraud}
            exp_annotations:
              summary: Many labels match no prediction
              runbook: https://monitor.example/runbook#manyorphans
              <<: *fraud
      - {eval_time: 11m, alertname: ManyRejects, exp_alerts: []}
      - eval_time: 12m
        alertname: ManyRejects
        exp_alerts:
          - exp_labels: {severity: warning, name: many_rejects, model: fraud}
            exp_annotations:
              summary: Many messages are rejected
              runbook: https://monitor.example/runbook#manyrejects
              <<: *fraud

  - name: an alert outlasts a restart, and resolves as soon as the daemon says so
    interval: 1m
    external_labels: {monitor_url: 'https://monitor.example'}
    input_series:
      - series: threshold_monitor_alert{name="recall_drop", model="fraud"}
        values: 1 1 stale _x4 1 0
    alert_rule_test:
      - eval_time: 6m
        alertname: RecallDrop
        exp_alerts:
          - exp_labels: {severity: critical, name: recall_drop, model: fraud}
            exp_annotations:
              summary: Recall of fraud has dropped
              runbook: https://monitor.example/runbook#recalldrop
              <<: *fraud
      - {eval_time: 8m, alertname: RecallDrop, exp_alerts: []}

  - name: a notification has the figures and the cure, and by default links to the instance
    interval: 1m
    input_series:
      - series: threshold_monitor_alert{instance="a:9464", model="m 1", version="it's", name="recall_drop"}
        values: 1 1
      - series: threshold_monitor_segment_alert{instance="a:9464", model="m 1", version="it's", name="recall_drop", segment="region", value="eu"}
        values: 1 1
      - series: threshold_monitor_alert_figure{instance="a:9464", model="m 1", version="it's", name="recall_drop", end="from"}
        values: 0.97 0.97
      - series: threshold_monitor_alert_figure{instance="a:9464", model="m 1", version="it's", name="recall_drop", end="to"}
        values: 0.6141 0.6141
      - series: threshold_monitor_alert_since_timestamp_seconds{instance="a:9464", model="m 1", version="it's", name="recall_drop"}
        values: 86400 86400
      - series: threshold_monitor_threshold{instance="a:9464", model="m 1", version="it's", point="current"}
        values: 0.14 0.027
      - series: threshold_monitor_threshold{instance="a:9464", model="m 1", version="it's", point="recommended"}
        values: 0.027 0.027
      - series: threshold_monitor_recall{instance="a:9464", model="m 1", version="it's", view="latest", point="current"}
        values: 0.61 0.968
      - series: threshold_monitor_recall{instance="a:9464", model="m 1", version="it's", view="latest", point="recommended"}
        values: 0.968 0.968
      - series: threshold_monitor_precision{instance="a:9464", model="m 1", version="it's", view="latest", point="current"}
        values: 0.998 0.75
      - series: threshold_monitor_precision{instance="a:9464", model="m 1", version="it's", view="latest", point="recommended"}
        values: 0.75 0.75
    alert_rule_test:
      - eval_time: 0m
        alertname: RecallDrop
        exp_alerts:
          - exp_labels: &labels {severity: critical, name: recall_drop, instance: 'a:9464', model: m 1, version: "it's"}
            exp_annotations:
              <<: &links
                summary: Recall of m 1 has dropped
                runbook: http://a:9464/runbook#recalldrop
                page: http://a:9464/#overview?model=m+1
              description: >-
                Recall is 0.614, and it was 0.97. Since 1970-01-02 00:00:00 +0000 UTC. Also where region is eu.
                At 0.14, the latest stretch has recall 0.610 and precision 0.998.
                0.027 is recommended, for recall 0.968 and precision 0.750.
                To apply it: threshold-monitor approve --expect 0.027 -c CONFIG --model 'm 1' --version 'it'\''s'
      - eval_time: 1m
        alertname: RecallDrop
        exp_alerts:
          - exp_labels: *labels
            exp_annotations:
              <<: *links
              description: >-
                Recall is 0.614, and it was 0.97. Since 1970-01-02 00:00:00 +0000 UTC. Also where region is eu.
                At 0.027, the latest stretch has recall 0.968 and precision 0.750. No other threshold is recommended now.
                To undo the last move, if there was one: threshold-monitor rollback -c CONFIG --model 'm 1' --version 'it'\''s'

  - name: a segment's alert ends ten minutes after its series
    interval: 1m
    external_labels: {monitor_url: 'https://monitor.example'}
    input_series:
      - series: threshold_monitor_segment_alert{name="recall_drop", model="fraud", segment="region", value="eu"}
        values: 1 1 stale
    alert_rule_test:
      - eval_time: 5m
        alertname: SegmentAlert
        exp_alerts:
          - exp_labels: {severity: warning, name: recall_drop, model: fraud, segment: region, value: eu}
            exp_annotations:
              summary: fraud has recall_drop where region is eu
              runbook: https://monitor.example/runbook#segmentalert
              <<: *fraud
      - {eval_time: 12m, alertname: SegmentAlert, exp_alerts: []}

  - name: the cure for a segment that has a threshold of its own names that segment
    interval: 1m
    external_labels: {monitor_url: 'https://monitor.example'}
    input_series:
      - series: threshold_monitor_segment_alert{name="recall_drop", model="fraud", segment="region", value="eu"}
        values: 1
      - series: threshold_monitor_segment_threshold{model="fraud", segment="region", value="eu", point="current"}
        values: 0.5
      - series: threshold_monitor_segment_threshold{model="fraud", segment="region", value="eu", point="recommended"}
        values: 0.3
    alert_rule_test:
      - eval_time: 0m
        alertname: SegmentAlert
        exp_alerts:
          - exp_labels: {severity: warning, name: recall_drop, model: fraud, segment: region, value: eu}
            exp_annotations:
              summary: fraud has recall_drop where region is eu
              runbook: https://monitor.example/runbook#segmentalert
              page: https://monitor.example/#overview?model=fraud
              description: >-
                0.3 is recommended. To apply it: threshold-monitor approve --expect 0.3 -c CONFIG --model 'fraud' --segment 'eu'

  - name: only settled recall at the threshold in force is held to the floor, and only when it is surely below
    interval: 1m
    external_labels: {monitor_url: 'https://monitor.example'}
    input_series:
      - series: threshold_monitor_recall{model="fraud", window="7d", view="settled", point="current"}
        values: 0.8x9 0.6x20
      - series: threshold_monitor_interval{model="fraud", window="7d", view="settled", ratio="recall", end="high"}
        values: 0.85x9 0.65x20
      - series: threshold_monitor_recall{model="fraud", window="1d", view="settled", point="current"}
        values: 0.6x30
      - series: threshold_monitor_interval{model="fraud", window="1d", view="settled", ratio="recall", end="high"}
        values: 0.9x30
      - series: threshold_monitor_recall{model="fraud", window="7d", view="settled", point="recommended"}
        values: 0.1x30
      - series: threshold_monitor_recall{model="fraud", window="7d", view="recent", point="current"}
        values: 0.1x30
    alert_rule_test:
      - {eval_time: 15m, alertname: RecallBelowFloor, exp_alerts: []}
      - eval_time: 25m
        alertname: RecallBelowFloor
        exp_alerts:
          - exp_labels: {severity: warning, model: fraud, window: 7d, view: settled, point: current}
            exp_annotations:
              summary: Recall of fraud over 7d is 60%
              runbook: https://monitor.example/runbook#recallbelowfloor
              <<: *fraud

  - name: a hold is timed across a change of reason
    interval: 5m
    external_labels: {monitor_url: 'https://monitor.example'}
    input_series:
      - series: threshold_monitor_recommendation_held{model="fraud", reason="too_few_labels"}
        values: 1x143 stale
      - series: threshold_monitor_recommendation_held{model="fraud", reason="behind"}
        values: _x144 1x160
      - series: threshold_monitor_recommendation_held{model="spam"}
        values: 0x304
    alert_rule_test:
      - {eval_time: 23h, alertname: RecommendationHeld, exp_alerts: []}
      - eval_time: 25h
        alertname: RecommendationHeld
        exp_alerts:
          - exp_labels: {severity: warning, model: fraud}
            exp_annotations:
              summary: The recommendation for fraud has been on hold for a day
              runbook: https://monitor.example/runbook#recommendationheld
              <<: *fraud

  - name: a restart is not an outage, but a crash loop is
    interval: 1m
    external_labels: {monitor_url: 'https://monitor.example'}
    input_series:
      - series: up{job="threshold-monitor", instance="a"}
        values: 1x9 0 0 1x7 0 0 0 1 0 0 0 1 0 0 0
      - series: up{job="other", instance="b"}
        values: 0x30
    alert_rule_test:
      - {eval_time: 13m, alertname: ThresholdMonitorDown, exp_alerts: []}
      - eval_time: 27m
        alertname: ThresholdMonitorDown
        exp_alerts:
          - exp_labels: {severity: critical, job: threshold-monitor, instance: a}
            exp_annotations:
              summary: The monitor is down, so no model is being watched
              description: Read the end of its log. Serving keeps the last thresholds.
              runbook: docs/runbook.md#thresholdmonitordown

  - name: a daemon that is no longer a target is down
    interval: 1m
    external_labels: {monitor_url: 'https://monitor.example'}
    input_series:
      - series: up{job="threshold-monitor", instance="a"}
        values: 1x4 stale
    alert_rule_test:
      - {eval_time: 4m, alertname: ThresholdMonitorDown, exp_alerts: []}
      - eval_time: 8m
        alertname: ThresholdMonitorDown
        exp_alerts:
          - exp_labels: {severity: critical, job: threshold-monitor}
            exp_annotations:
              summary: The monitor is down, so no model is being watched
              description: Read the end of its log. Serving keeps the last thresholds.
              runbook: docs/runbook.md#thresholdmonitordown

  - name: a lost broker fires before the ill health that it causes
    interval: 1m
    external_labels: {monitor_url: 'https://monitor.example'}
    input_series:
      - series: threshold_monitor_kafka_up{instance="a"}
        values: 1 0 1 1 1 0x9
      - series: threshold_monitor_healthy{instance="a"}
        values: 1 0 1 1 1 0x9
    alert_rule_test:
      - {eval_time: 3m, alertname: ThresholdMonitorKafkaAway, exp_alerts: []}
      - eval_time: 7m
        alertname: ThresholdMonitorKafkaAway
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: a gets no answer from Kafka
              runbook: https://monitor.example/runbook#thresholdmonitorkafkaaway
      - {eval_time: 7m, alertname: ThresholdMonitorUnhealthy, exp_alerts: []}
      - eval_time: 8m
        alertname: ThresholdMonitorUnhealthy
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: a has stopped reading or sweeping; its /healthz says why
              runbook: https://monitor.example/runbook#thresholdmonitorunhealthy

  - name: lag matters when sweeps find a backlog
    interval: 1m
    external_labels: {monitor_url: 'https://monitor.example'}
    input_series:
      - series: threshold_monitor_lag_records{instance="a", topic="t", partition="0"}
        values: 2000x40
      - series: threshold_monitor_lag_records{instance="a", topic="t", partition="1"}
        values: 3000x40
      - series: threshold_monitor_caught_up{instance="a"}
        values: 1x19 0x20
    alert_rule_test:
      - {eval_time: 30m, alertname: ThresholdMonitorLagging, exp_alerts: []}
      - eval_time: 35m
        alertname: ThresholdMonitorLagging
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a is 5k records behind
              runbook: https://monitor.example/runbook#thresholdmonitorlagging

  - name: a large lag matters between sweeps too
    interval: 1m
    external_labels: {monitor_url: 'https://monitor.example'}
    input_series:
      - series: threshold_monitor_lag_records{instance="a", topic="t", partition="0"}
        values: 2000000x20
      - series: threshold_monitor_caught_up{instance="a"}
        values: 1x20
    alert_rule_test:
      - eval_time: 15m
        alertname: ThresholdMonitorLagging
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a is 2M records behind
              runbook: https://monitor.example/runbook#thresholdmonitorlagging

  - name: checkpoints stop
    interval: 1m
    external_labels: {monitor_url: 'https://monitor.example'}
    input_series:
      - series: threshold_monitor_checkpoint_age_seconds{instance="a"}
        values: 0+60x20
    alert_rule_test:
      - {eval_time: 15m, alertname: ThresholdMonitorCheckpointStale, exp_alerts: []}
      - eval_time: 20m
        alertname: ThresholdMonitorCheckpointStale
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a has written no checkpoint for 20m 0s
              runbook: https://monitor.example/runbook#thresholdmonitorcheckpointstale

  - name: one failure to publish is forgiven, and a run of them is not
    interval: 1m
    external_labels: {monitor_url: 'https://monitor.example'}
    input_series:
      - series: threshold_monitor_publish_failures_total{instance="a"}
        values: 0 1x29 2+1x30
    alert_rule_test:
      - {eval_time: 22m, alertname: ThresholdMonitorPublishFailing, exp_alerts: []}
      - eval_time: 55m
        alertname: ThresholdMonitorPublishFailing
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a keeps failing to publish
              runbook: https://monitor.example/runbook#thresholdmonitorpublishfailing

  - name: a change that stays unpublished
    interval: 1m
    external_labels: {monitor_url: 'https://monitor.example'}
    input_series:
      - series: threshold_monitor_thresholds_unpublished{instance="a"}
        values: 0 1x9 0
    alert_rule_test:
      - eval_time: 7m
        alertname: ThresholdMonitorChangeUnpublished
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: a has a change of threshold that has not reached serving
              runbook: https://monitor.example/runbook#thresholdmonitorchangeunpublished
      - {eval_time: 20m, alertname: ThresholdMonitorChangeUnpublished, exp_alerts: []}

  - name: a pin fires from its third day until it is ended
    interval: 1m
    external_labels: {monitor_url: 'https://monitor.example'}
    input_series:
      - series: threshold_monitor_pinned_timestamp_seconds{model="fraud", version="v3"}
        values: -258900x9 stale # five minutes short of three days before the start
    alert_rule_test:
      - {eval_time: 4m, alertname: ThresholdMonitorPinForgotten, exp_alerts: []}
      - eval_time: 7m
        alertname: ThresholdMonitorPinForgotten
        exp_alerts:
          - exp_labels: {severity: warning, model: fraud, version: v3}
            exp_annotations:
              summary: The threshold of fraud has been pinned for more than three days
              runbook: https://monitor.example/runbook#thresholdmonitorpinforgotten
      - {eval_time: 20m, alertname: ThresholdMonitorPinForgotten, exp_alerts: []}

  - name: a disturbed topic is told of for a quarter of an hour
    interval: 1m
    external_labels: {monitor_url: 'https://monitor.example'}
    input_series:
      - series: threshold_monitor_output_disturbances_total{instance="a"}
        values: 0 1x30
    alert_rule_test:
      - eval_time: 7m
        alertname: ThresholdMonitorTopicDisturbed
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a found an output topic deleted, emptied or written to by another
              runbook: https://monitor.example/runbook#thresholdmonitortopicdisturbed
      - {eval_time: 20m, alertname: ThresholdMonitorTopicDisturbed, exp_alerts: []}

  - name: two daemons overlap for longer than a rollout
    interval: 1m
    external_labels: {monitor_url: 'https://monitor.example'}
    input_series:
      - series: threshold_monitor_standing_by{instance="a"}
        values: 0 1x9 0
    alert_rule_test:
      - eval_time: 7m
        alertname: ThresholdMonitorStandingBy
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a publishes no thresholds, because another daemon does
              runbook: https://monitor.example/runbook#thresholdmonitorstandingby
      - {eval_time: 20m, alertname: ThresholdMonitorStandingBy, exp_alerts: []}

  - name: a refused reload fires until one succeeds
    interval: 1m
    external_labels: {monitor_url: 'https://monitor.example'}
    input_series:
      - series: threshold_monitor_config_reload_successful{instance="a"}
        values: 1 0x9 1
    alert_rule_test:
      - eval_time: 6m
        alertname: ThresholdMonitorReloadRefused
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a refused its new configuration, and runs the old one
              runbook: https://monitor.example/runbook#thresholdmonitorreloadrefused
      - {eval_time: 11m, alertname: ThresholdMonitorReloadRefused, exp_alerts: []}

  - name: the state nears its limit
    interval: 1m
    external_labels: {monitor_url: 'https://monitor.example'}
    input_series:
      - series: threshold_monitor_state_bytes{instance="a"}
        values: 700x14 900x15
      - series: threshold_monitor_state_limit_bytes{instance="a"}
        values: 1000x30
    alert_rule_test:
      - {eval_time: 14m, alertname: ThresholdMonitorMemoryNearLimit, exp_alerts: []}
      - eval_time: 25m
        alertname: ThresholdMonitorMemoryNearLimit
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: The state of a takes 90% of its memory limit
              runbook: https://monitor.example/runbook#thresholdmonitormemorynearlimit
