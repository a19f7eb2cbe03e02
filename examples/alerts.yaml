# Prometheus alert rules for Sluice. List this file under rule_files, and scrape the admin
# listener's /metrics as the job "sluice". The thresholds are a start: tune them to your traffic.
groups:
  - name: sluice
    rules:
      - alert: SluiceDown
        expr: up{job="sluice"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Sluice on {{ $labels.instance }} does not answer."

      - alert: SluiceStoreDown
        expr: sluice_store_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has lost Redis, so each policy follows its on_store_error. Run sluice doctor."

      - alert: SluiceStoreErrors
        expr: rate(sluice_store_errors_total[5m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Calls from {{ $labels.instance }} to Redis keep failing. Run sluice doctor."

      - alert: SluiceStoreSlow
        expr: histogram_quantile(0.99, rate(sluice_store_round_trip_seconds_bucket[5m])) > 0.025
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Redis takes over 25 ms for 1% of the decisions of {{ $labels.instance }}."

      - alert: SluiceTableNearlyFull
        expr: sluice_table_keys / sluice_table_max_keys > 0.8
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The table of {{ $labels.instance }} is over 80% full. Raise store.max_keys."

      - alert: SluiceTableOverflow
        expr: rate(sluice_table_overflow_total[5m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "New callers of {{ $labels.instance }} share counters, as its table is full. Raise store.max_keys."

      - alert: SluiceStateNotSaved
        expr: sluice_state_file_failing == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot write its state file, so a restart would forget counts and bans."

      - alert: SluiceManyRefusals
        expr: |
          sum by (job, policy) (rate(sluice_policy_refused_total[5m]))
            > 0.2 * sum by (job, policy) (rate(sluice_policy_matched_total[5m]))
          and sum by (job, policy) (rate(sluice_policy_refused_total[5m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Policy {{ $labels.policy }} refuses over 20% of its calls: abuse, or a limit that is too tight."

      - alert: SluiceKeyMissing
        expr: |
          sum by (job, policy, limit) (rate(sluice_limit_key_missing_total[15m]))
            > on (job, policy) group_left
          0.5 * sum by (job, policy) (rate(sluice_policy_matched_total[15m]))
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "Most calls lack the key of {{ $labels.policy }}/{{ $labels.limit }}. Try one with sluice explain."

      - alert: SluiceBadSignatures
        expr: |
          sum by (job, policy) (rate(sluice_policy_refused_total{reason="unauthorized"}[15m]))
            > 0.5 * sum by (job, policy) (rate(sluice_policy_matched_total[15m]))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Policy {{ $labels.policy }} refuses most signatures. Check the secret and the clock."

      - alert: SluiceBreakerOpen
        expr: sluice_breaker_state{state="closed"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The breaker of {{ $labels.upstream }} keeps calls from it."

      - alert: SluiceServingFallbacks
        expr: sum by (job, policy, trigger) (rate(sluice_policy_fallbacks_total[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Policy {{ $labels.policy }} keeps answering with its fallback ({{ $labels.trigger }})."

      - alert: SluiceDecisionLogDrops
        expr: rate(sluice_decision_log_dropped_total[5m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The decision log of {{ $labels.instance }} drops lines. Check max_rate, max_size and the disk."
