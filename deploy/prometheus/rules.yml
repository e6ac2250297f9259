# `critical` wakes someone, and `warning` can wait for the morning. rules_test.yml has cases for each rule.
# Links lead to the external label `monitor_url`, or else to the scraped instance.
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
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#recalldrop'
          page: &page '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/#overview?model={{ urlquery $labels.model }}'
          # The figures and the cure, for all of a model's alerts. Each part is left out if its metric is absent.
          description: &description |-
            {{- $owner := printf "instance=%q, model=%q, version=%q, decision=%q" $labels.instance $labels.model $labels.version $labels.decision }}
            {{- $alert := printf "%s, name=%q, segment=%q, value=%q" $owner $labels.name $labels.segment $labels.value }}
            {{- $last := "last_over_time(threshold_monitor_%s{%s, %s}[10m])" }}
            {{- $figure := "The share" }}{{ $before := "it was" }}
            {{- if eq $labels.name "recall_drop" }}{{ $figure = "Recall" }}
            {{- else if eq $labels.name "precision_drop" }}{{ $figure = "Precision" }}
            {{- else if eq $labels.name "cost_rise" }}{{ $figure = "The cost of a prediction" }}
            {{- else if eq $labels.name "constraint_broken" }}{{ $figure = "The figure" }}{{ $before = "its limit is" }}
            {{- else if eq $labels.name "objective_decay" }}{{ $figure = "The objective at best" }}
            {{- else if eq $labels.name "no_better_than_random" }}{{ $figure = "ROC AUC" }}
            {{- else if eq $labels.name "score_drift" }}{{ $figure = "The median score" }}
            {{- else if eq $labels.name "flag_rate_shift" }}{{ $figure = "The flag rate" }}
            {{- else if eq $labels.name "labels_stopped" }}{{ $figure = "The share of the usual labels" }}{{ end }}
            {{- range query (printf $last "alert_figure" $alert "end='to'") }}{{ $figure }} is {{ printf "%.3g" .Value }}
              {{- range query (printf $last "alert_figure" $alert "end='from'") }}, and {{ $before }} {{ printf "%.3g" .Value }}{{ end }}. {{ end }}
            {{- range query (printf $last "alert_since_timestamp_seconds" $alert "") }}Since {{ humanizeTimestamp .Value }}. {{ end }}
            {{- if not $labels.segment }}
              {{- range query (printf "topk(5, threshold_monitor_segment_alert{%s, name=%q})" $owner $labels.name) | sortByLabel "value" -}}
                Also where {{ .Labels.segment }} is {{ .Labels.value }}. {{ end }}
            {{- end }}
            {{- $options := printf "-c CONFIG --model '%s'" (reReplaceAll "'" `'\''` $labels.model) }}
            {{- with $labels.version }}{{ $options = printf "%s --version '%s'" $options (reReplaceAll "'" `'\''` .) }}{{ end }}
            {{- with $labels.decision }}{{ $options = printf "%s --decision '%s'" $options (reReplaceAll "'" `'\''` .) }}{{ end }}
            {{- $segment := printf "%s, segment=%q, value=%q" $owner $labels.segment $labels.value }}
            {{- if query (printf $last "segment_threshold" $segment "") }}
              {{- $owner = $segment }}{{ $last = reReplaceAll "monitor_" "monitor_segment_" $last }}
              {{- $options = printf "%s --segment '%s'" $options (reReplaceAll "'" `'\''` $labels.value) }}
            {{- end }}
            {{- $current := query (printf $last "threshold" $owner "point='current'") }}
            {{- $recommended := query (printf $last "threshold" $owner "point='recommended'") }}
            {{- if and $current $recommended }}
              {{- $old := $current | first | value }}{{ $new := $recommended | first | value }}
              {{- range query (printf $last "recall" $owner "view='latest', point='current'") }}At {{ $old }}, the latest stretch has recall {{ printf "%.3f" .Value }}
                {{- range query (printf $last "precision" $owner "view='latest', point='current'") }} and precision {{ printf "%.3f" .Value }}{{ end }}. {{ end }}
              {{- if ne $old $new -}}
                {{ $new }} is recommended
                {{- range query (printf $last "recall" $owner "view='latest', point='recommended'") }}, for recall {{ printf "%.3f" .Value }}{{ end }}
                {{- range query (printf $last "precision" $owner "view='latest', point='recommended'") }} and precision {{ printf "%.3f" .Value }}{{ end -}}
                . To apply it: threshold-monitor approve --expect {{ $new }} {{ $options }}
              {{- else if query (printf "threshold_monitor_recommendation_held{%s} == 1" $owner) -}}
                The recommendation is on hold. The page says why, and what can be done meanwhile.
              {{- else -}}
                No other threshold is recommended now. To undo the last move, if there was one: threshold-monitor rollback {{ $options }}
              {{- end }}
            {{- else }}The runbook has the steps.{{ end }}

      - alert: PrecisionDrop
        expr: threshold_monitor:firing{name="precision_drop"}
        labels: {severity: warning}
        annotations:
          summary: 'Precision of {{ $labels.model }} has dropped'
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#precisiondrop'
          page: *page
          description: *description

      - alert: CostRise
        expr: threshold_monitor:firing{name="cost_rise"}
        labels: {severity: warning}
        annotations:
          summary: 'The cost of {{ $labels.model }} has risen'
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#costrise'
          page: *page
          description: *description

      - alert: ConstraintBroken
        expr: threshold_monitor:firing{name="constraint_broken"}
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.model }} breaks a configured constraint'
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#constraintbroken'
          page: *page
          description: *description

      - alert: ObjectiveDecay
        expr: threshold_monitor:firing{name="objective_decay"}
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.model }} has got worse, even at its best threshold'
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#objectivedecay'
          page: *page
          description: *description

      - alert: NoBetterThanRandom
        expr: threshold_monitor:firing{name="no_better_than_random"}
        labels: {severity: critical}
        annotations:
          summary: 'The scores of {{ $labels.model }} are no better than random'
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#nobetterthanrandom'
          page: *page
          description: *description

      - alert: ScoreDrift
        expr: threshold_monitor:firing{name="score_drift"}
        labels: {severity: warning}
        annotations:
          summary: 'The scores of {{ $labels.model }} have drifted'
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#scoredrift'
          page: *page
          description: *description

      - alert: FlagRateShift
        expr: threshold_monitor:firing{name="flag_rate_shift"}
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.model }} flags a different share of its predictions'
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#flagrateshift'
          page: *page
          description: *description

      - alert: PredictionsStopped
        expr: threshold_monitor:firing{name="predictions_stopped"}
        labels: {severity: critical}
        annotations:
          summary: 'Predictions of {{ $labels.model }} have stopped'
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#predictionsstopped'
          page: *page
          description: *description

      - alert: LabelsStopped
        expr: threshold_monitor:firing{name="labels_stopped"}
        labels: {severity: warning}
        annotations:
          summary: 'Labels of {{ $labels.model }} have stopped'
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#labelsstopped'
          page: *page
          description: *description

      - alert: ManyOrphans
        expr: threshold_monitor:firing{name="many_orphans"}
        labels: {severity: warning}
        annotations:
          summary: 'Many labels match no prediction'
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#manyorphans'
          page: *page
          description: *description

      - alert: ManyRejects
        expr: threshold_monitor:firing{name="many_rejects"}
        labels: {severity: warning}
        annotations:
          summary: 'Many messages are rejected'
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#manyrejects'
          page: *page
          description: *description

      - alert: SegmentAlert
        expr: last_over_time(threshold_monitor_segment_alert[10m]) == 1
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.model }} has {{ $labels.name }} where {{ $labels.segment }} is {{ $labels.value }}'
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#segmentalert'
          page: *page
          description: *description

      # Set your own floor, in both lines. The second excuses a window with too few positives to tell.
      - alert: RecallBelowFloor
        expr: |
          threshold_monitor_recall{view="settled", point="current"} < 0.75
          unless ignoring (point, ratio, end) threshold_monitor_interval{ratio="recall", end="high"} >= 0.75
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'Recall of {{ $labels.model }} over {{ $labels.window }} is {{ $value | humanizePercentage }}'
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#recallbelowfloor'
          page: *page
          description: *description

      # Neither a change of reason nor a restart starts the day again.
      - alert: RecommendationHeld
        expr: max without (reason) (last_over_time(threshold_monitor_recommendation_held[10m])) == 1
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: 'The recommendation for {{ $labels.model }} has been on hold for a day'
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#recommendationheld'
          page: *page
          description: *description

  - name: threshold-monitor-daemon
    rules:
      # An average, so that a daemon that keeps crashing counts as down.
      - alert: ThresholdMonitorDown
        expr: avg_over_time(up{job="threshold-monitor"}[5m]) < 0.5 or absent(up{job="threshold-monitor"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: 'The monitor is down, so no model is being watched'
          description: Read the end of its log. Serving keeps the last thresholds.
          runbook: docs/runbook.md#thresholdmonitordown  # the monitor cannot serve it now

      - alert: ThresholdMonitorUnhealthy
        expr: threshold_monitor_healthy == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} has stopped reading or sweeping; its /healthz says why'
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#thresholdmonitorunhealthy'

      - alert: ThresholdMonitorKafkaAway
        expr: threshold_monitor_kafka_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} gets no answer from Kafka'
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#thresholdmonitorkafkaaway'

      # Only a sweep renews caught_up, and sweeps may be a day apart. So a large lag is enough by itself.
      - alert: ThresholdMonitorLagging
        expr: |
          sum without (topic, partition) (threshold_monitor_lag_records) > 1e6
          or (sum without (topic, partition) (threshold_monitor_lag_records) > 0 and threshold_monitor_caught_up == 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} is {{ $value | humanize }} records behind'
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#thresholdmonitorlagging'

      # Keep this well above checkpoint_every.
      - alert: ThresholdMonitorCheckpointStale
        expr: threshold_monitor_checkpoint_age_seconds > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} has written no checkpoint for {{ $value | humanizeDuration }}'
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#thresholdmonitorcheckpointstale'

      # The wait is longer than the range, so that one failure is not enough.
      - alert: ThresholdMonitorPublishFailing
        expr: increase(threshold_monitor_publish_failures_total[15m]) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} keeps failing to publish'
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#thresholdmonitorpublishfailing'

      - alert: ThresholdMonitorChangeUnpublished
        expr: threshold_monitor_thresholds_unpublished > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} has a change of threshold that has not reached serving'
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#thresholdmonitorchangeunpublished'

      - alert: ThresholdMonitorPinForgotten
        expr: time() - threshold_monitor_pinned_timestamp_seconds > 3 * 86400
        labels: {severity: warning}
        annotations:
          summary: 'The threshold of {{ $labels.model }} has been pinned for more than three days'
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#thresholdmonitorpinforgotten'

      - alert: ThresholdMonitorTopicDisturbed
        expr: increase(threshold_monitor_output_disturbances_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} found an output topic deleted, emptied or written to by another'
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#thresholdmonitortopicdisturbed'

      - alert: ThresholdMonitorStandingBy
        expr: threshold_monitor_standing_by > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} publishes no thresholds, because another daemon does'
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#thresholdmonitorstandingby'

      - alert: ThresholdMonitorReloadRefused
        expr: threshold_monitor_config_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} refused its new configuration, and runs the old one'
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#thresholdmonitorreloadrefused'

      - alert: ThresholdMonitorMemoryNearLimit
        expr: threshold_monitor_state_bytes / threshold_monitor_state_limit_bytes > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'The state of {{ $labels.instance }} takes {{ $value | humanizePercentage }} of its memory limit'
          runbook: '{{ or $externalLabels.monitor_url (print "http://" $labels.instance) }}/runbook#thresholdmonitormemorynearlimit'
