# Prometheus alert rules. They expect the service to be scraped as the job "slackwater".
groups:
  - name: slackwater
    rules:
      - alert: SlackwaterDown
        expr: up{job="slackwater"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Slackwater does not answer. Scheduling goes on without it.
      - alert: SlackwaterBundleOld
        expr: slackwater_bundle_age_seconds > 7 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The bundle's data is over a week old. Ingest and export again.
      - alert: SlackwaterBundleRefused
        expr: slackwater_bundle_refused == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A new bundle was refused, and the old one goes on. /v1/status says why.
      - alert: SlackwaterFailing
        expr: increase(slackwater_requests_total{code=~"5.."}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Requests fail. If they are events, the journal's disk may be full.
      - alert: SlackwaterExtenderIdle
        expr: slackwater_extender_active == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Pods are placed without the policy. /v1/status says why.
      - alert: SlackwaterSlurmFeedStopped
        expr: time() - slackwater_slurm_last_poll_timestamp_seconds > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: squeue has not answered for ten minutes, so predicted waits are out of date.
      - alert: SlackwaterOrderDue
        expr: slackwater_runway_order_by_timestamp_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: Hosts must be ordered within two weeks. `slackwater runway` says how many.
      - alert: SlackwaterPredictionsTooLow
        expr: |
          increase(slackwater_predictions_within_q90_total[1d])
            / increase(slackwater_predictions_scored_total[1d]) < 0.75
          and increase(slackwater_predictions_scored_total[1d]) >= 200
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Under 75% of the last day's jobs stayed within their q90. Export again.
