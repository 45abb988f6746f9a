# Prometheus rules for `tidescale watch`, of either kind, and so for a Runner. In a PrometheusRule, this is the spec.
groups:
  - name: tidescale
    rules:
      # With several watchers, give each a job of its own. The second half then tells of one that has gone.
      - alert: TidescaleRunnerDead
        expr: >-
          absent(max_over_time(tidescale_healthy[1d]))
          or (group by (job) (max_over_time(tidescale_healthy[1d])) unless group by (job) (tidescale_healthy))
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: A tidescale watcher is not running, so what sleeps will not wake.
          description: See its pod. `tidescale apply` or `pulumi refresh` scales meanwhile.

      - alert: TidescaleRunnerFailing
        expr: max by (job) (tidescale_healthy) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: A tidescale watcher is running, but its passes fail.
          description: Its log and /healthz say why.

      - alert: TidescaleWakeFailed
        expr: max by (job, scaler) (tidescale_failed_wakes) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value }} workloads of the scaler {{ $labels.scaler }} are due to be up, and are not."
          description: "`tidescale status` names them, with the cause."
