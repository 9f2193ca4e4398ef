# docs/operations.md says what to do about each.
groups:
  - name: moodstream
    rules:
      - alert: MoodstreamNoWorker
        expr: absent(up{job="moodstream"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: No worker answers.}

      - alert: MoodstreamStalled
        # A clip may take many minutes, and a worker judges that topic itself.
        expr: |
          sum by (instance) (moodstream_consumer_lag_records{topic!~".*videos.*"}) > 0
          and sum by (instance) (rate(moodstream_posts_total[1m])) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Posts wait at {{ $labels.instance }}, and none finishes."}

      - alert: MoodstreamLagging
        # In seconds of work at the present rate, so that one threshold suits any feed.
        expr: |
          sum by (topic) (moodstream_consumer_lag_records)
            / sum by (topic) (rate(moodstream_consumed_records_total[10m])) > 300
          and sum by (topic) (moodstream_consumer_lag_records) > 10
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.topic }} holds over five minutes of work."}

      - alert: MoodstreamRejecting
        expr: |
          sum(rate(moodstream_errors_total[5m]))
            / sum(rate(moodstream_posts_total{outcome=~"scored|rejected"}[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations: {summary: Over 5% of posts are rejected.}

      - alert: MoodstreamWriteBlocked
        expr: max by (instance) (moodstream_write_blocked_seconds) > 120
        labels: {severity: critical}
        annotations: {summary: "Kafka keeps refusing an output of {{ $labels.instance }}."}

      - alert: MoodstreamStoreDown
        expr: max by (instance) (moodstream_store_up) == 0
        for: 3m
        labels: {severity: critical}
        annotations: {summary: "The store of {{ $labels.instance }} fails, so its alerts wait."}

      - alert: MoodstreamRestarting
        expr: |
          sum by (instance) (increase(moodstream_model_restarts_total[15m])) > 5
          or sum by (instance) (changes(process_start_time_seconds{job="moodstream"}[1h])) > 3
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} or its model keeps restarting."}

      - alert: MoodstreamRecordsLost
        # A worker counts what expired in its absence before its first scrape, so nothing increases.
        expr: |
          sum by (topic) (
            increase(moodstream_lost_records_total[15m]) > 0
            or moodstream_lost_records_total > 0
              and on (job, instance) time() - process_start_time_seconds < 900
          )
        labels: {severity: critical}
        annotations: {summary: "Kafka deleted records of {{ $labels.topic }} before they were read."}

      - alert: MoodstreamTopicMissing
        expr: max by (topic) (moodstream_topic_partitions) == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "The topic {{ $labels.topic }} does not exist."}

      - alert: MoodstreamTopicRecreated
        expr: sum by (topic) (increase(moodstream_topic_changes_total{change="recreated"}[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: "The topic {{ $labels.topic }} was recreated."}

      - alert: MoodstreamSentimentFell
        expr: sum by (term) (increase(moodstream_term_alerts_total{direction="negative"}[5m])) > 0
        labels: {severity: info}
        annotations: {summary: "Sentiment about {{ $labels.term }} has fallen."}

      - alert: MoodstreamNotifyFailing
        expr: sum(increase(moodstream_notifications_total{outcome="failed"}[3m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: An alert waits for an endpoint that does not take it.}

      - alert: MoodstreamNotifyGaveUp
        expr: sum(increase(moodstream_notifications_total{outcome="given_up"}[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: An alert may not have reached an endpoint.}
