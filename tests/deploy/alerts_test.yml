rule_files: [../../deploy/prometheus/alerts.yml]

tests:
  - name: a store that fails for longer than a restart
    interval: 1m
    input_series:
      - series: 'moodstream_store_up{instance="a"}'
        values: 1 0 1 0 0 0 0 0
    alert_rule_test:
      - {eval_time: 4m, alertname: MoodstreamStoreDown}
      - eval_time: 7m
        alertname: MoodstreamStoreDown
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "The store of a fails, so its alerts wait."}

  - name: an output that Kafka keeps refusing
    interval: 1m
    input_series:
      - series: 'moodstream_write_blocked_seconds{instance="a"}'
        values: 0+60x5
    alert_rule_test:
      - {eval_time: 2m, alertname: MoodstreamWriteBlocked}
      - eval_time: 3m
        alertname: MoodstreamWriteBlocked
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: Kafka keeps refusing an output of a.}

  - name: a healthy worker, with a long clip in progress, raises nothing
    interval: 15s
    input_series:
      - {series: 'up{job="moodstream", instance="a"}', values: 1x200}
      - {series: 'moodstream_posts_total{instance="a", outcome="scored"}', values: 0+1500x200}
      - {series: 'moodstream_errors_total{instance="a", code="empty_post"}', values: 0+15x200}
      - {series: 'moodstream_consumed_records_total{instance="a", topic="posts"}', values: 0+1500x200}
      - {series: 'moodstream_consumed_records_total{instance="a", topic="videos"}', values: 0x200}
      - {series: 'moodstream_consumer_lag_records{instance="a", topic="posts"}', values: 900x200}
      - {series: 'moodstream_consumer_lag_records{instance="b", topic="videos"}', values: 2x200}
      - {series: 'moodstream_posts_total{instance="b", outcome="scored"}', values: 5x200}
      - {series: 'moodstream_model_restarts_total{instance="a"}', values: 0x150 1x50}
      - {series: 'moodstream_term_alerts_total{term="acme", direction="positive"}', values: 0x155 1x45}
      - {series: 'moodstream_lost_records_total{instance="a", topic="posts"}', values: 9x200}
      - {series: 'process_start_time_seconds{instance="a"}', values: 0x200}
      - {series: 'moodstream_topic_partitions{instance="a", topic="posts"}', values: 6x150 12x50}
      - {series: 'moodstream_topic_changes_total{topic="posts", change="grown"}', values: 0x150 1x50}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 40m, exp_samples: []}

  - name: no worker
    interval: 15s
    input_series:
      - {series: 'up{job="moodstream", instance="a"}', values: 1x4 0x40}
    alert_rule_test:
      - {alertname: MoodstreamNoWorker, eval_time: 2m}
      - alertname: MoodstreamNoWorker
        eval_time: 4m
        exp_alerts:
          - {exp_labels: {severity: critical}, exp_annotations: {summary: No worker answers.}}

  - name: one worker of two stalls
    interval: 15s
    input_series:
      - {series: 'moodstream_posts_total{instance="a", outcome="scored"}', values: 0+100x40}
      - {series: 'moodstream_posts_total{instance="b", outcome="scored"}', values: 0+100x4 400x36}
      - {series: 'moodstream_consumer_lag_records{instance="a", topic="posts"}', values: 50x40}
      - {series: 'moodstream_consumer_lag_records{instance="b", topic="posts"}', values: 50x40}
    alert_rule_test:
      - {alertname: MoodstreamStalled, eval_time: 3m}
      - alertname: MoodstreamStalled
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: b}
            exp_annotations: {summary: "Posts wait at b, and none finishes."}

  - name: retention overtakes a running worker, and one that starts late
    interval: 15s
    input_series:
      - {series: 'moodstream_lost_records_total{instance="a", topic="posts"}', values: 0x80 5x120}
      - {series: 'process_start_time_seconds{instance="a"}', values: 0x200}
      - {series: 'moodstream_lost_records_total{instance="b", topic="videos"}', values: _x80 7x120}
      - {series: 'process_start_time_seconds{instance="b"}', values: _x80 1190x120}
    alert_rule_test:
      - {alertname: MoodstreamRecordsLost, eval_time: 19m}
      - alertname: MoodstreamRecordsLost
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: critical, topic: posts}
            exp_annotations: {summary: Kafka deleted records of posts before they were read.}
          - exp_labels: {severity: critical, topic: videos}
            exp_annotations: {summary: Kafka deleted records of videos before they were read.}
      - {alertname: MoodstreamRecordsLost, eval_time: 40m}

  - name: a topic is deleted, and comes back
    interval: 15s
    input_series:
      - {series: 'moodstream_topic_partitions{instance="a", topic="posts"}', values: 6x3 0x15 6x20}
      - {series: 'moodstream_topic_changes_total{topic="posts", change="recreated"}', values: 0x19 1x20}
    alert_rule_test:
      - alertname: MoodstreamTopicMissing
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, topic: posts}
            exp_annotations: {summary: The topic posts does not exist.}
      - {alertname: MoodstreamTopicMissing, eval_time: 6m}
      - alertname: MoodstreamTopicRecreated
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, topic: posts}
            exp_annotations: {summary: The topic posts was recreated.}

  - name: lag, errors, restarts and a fall
    interval: 15s
    input_series:
      - {series: 'moodstream_posts_total{instance="a", outcome="scored"}', values: 0+900x100}
      - {series: 'moodstream_posts_total{instance="a", outcome="rejected"}', values: 0+100x100}
      - {series: 'moodstream_errors_total{instance="a", code="invalid_json"}', values: 0+100x100}
      - {series: 'moodstream_consumed_records_total{instance="a", topic="posts"}', values: 0+1000x100}
      - {series: 'moodstream_consumer_lag_records{instance="a", topic="posts"}', values: 30000+500x100}
      - {series: 'moodstream_model_restarts_total{instance="a"}', values: 0+1x100}
      - {series: 'moodstream_term_alerts_total{term="acme", direction="negative"}', values: 0x75 1x25}
      - {series: 'moodstream_notifications_total{outcome="failed"}', values: 0+1x100}
      - {series: 'moodstream_notifications_total{outcome="given_up"}', values: 0x75 1x25}
    alert_rule_test:
      - alertname: MoodstreamLagging
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, topic: posts}
            exp_annotations: {summary: posts holds over five minutes of work.}
      - alertname: MoodstreamRejecting
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Over 5% of posts are rejected.}
      - alertname: MoodstreamRestarting
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: a or its model keeps restarting.}
      - alertname: MoodstreamSentimentFell
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: info, term: acme}
            exp_annotations: {summary: Sentiment about acme has fallen.}
      - alertname: MoodstreamNotifyFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: An alert waits for an endpoint that does not take it.}
      - alertname: MoodstreamNotifyGaveUp
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: An alert may not have reached an endpoint.}
