# For promtool. Each alert has a series that must fire it and one, just short of it, that must not.
rule_files: [../../examples/alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="sluice",instance="a"}', values: 0x60 }
      - { series: 'up{job="sluice",instance="b"}', values: 1x60 }
      - { series: 'up{job="other",instance="c"}', values: 0x60 }
      - { series: 'sluice_store_up{instance="a",kind="redis"}', values: 0x60 }
      - { series: 'sluice_store_up{instance="b",kind="redis"}', values: 1x60 }
      - { series: 'sluice_store_errors_total{instance="a"}', values: 0+1x60 }
      - { series: 'sluice_store_errors_total{instance="b"}', values: 0x46 9x13 }
      - { series: 'sluice_store_round_trip_seconds_bucket{instance="a",le="0.025"}', values: 0+980x60 }
      - { series: 'sluice_store_round_trip_seconds_bucket{instance="a",le="0.05"}', values: 0+1000x60 }
      - { series: 'sluice_store_round_trip_seconds_bucket{instance="a",le="+Inf"}', values: 0+1000x60 }
      - { series: 'sluice_store_round_trip_seconds_bucket{instance="b",le="0.025"}', values: 0+995x60 }
      - { series: 'sluice_store_round_trip_seconds_bucket{instance="b",le="0.05"}', values: 0+1000x60 }
      - { series: 'sluice_store_round_trip_seconds_bucket{instance="b",le="+Inf"}', values: 0+1000x60 }
      - { series: 'sluice_table_keys{instance="a"}', values: 81x60 }
      - { series: 'sluice_table_keys{instance="b"}', values: 79x60 }
      - { series: 'sluice_table_max_keys{instance="a"}', values: 100x60 }
      - { series: 'sluice_table_max_keys{instance="b"}', values: 100x60 }
      - { series: 'sluice_table_overflow_total{instance="a"}', values: 0x48 1x11 }
      - { series: 'sluice_table_overflow_total{instance="b"}', values: 7x60 }
      - { series: 'sluice_state_file_failing{instance="a"}', values: 1x60 }
      - { series: 'sluice_state_file_failing{instance="b"}', values: 0x48 1x11 }
      - { series: 'sluice_policy_matched_total{policy="sms"}', values: 0+100x60 }
      - { series: 'sluice_policy_refused_total{policy="sms",reason="limited"}', values: 0+21x60 }
      - { series: 'sluice_policy_matched_total{policy="site"}', values: 0+100x60 }
      - { series: 'sluice_policy_refused_total{policy="site",reason="unauthorized"}', values: 0+19x60 }
      - { series: 'sluice_policy_matched_total{policy="hook"}', values: 0+5x60 }
      - { series: 'sluice_policy_refused_total{policy="hook",reason="unauthorized"}', values: 0+3x60 }
      - { series: 'sluice_limit_key_missing_total{policy="sms",limit="phone"}', values: 0+51x60 }
      - { series: 'sluice_limit_key_missing_total{policy="sms",limit="device"}', values: 0+49x60 }
      - { series: 'sluice_breaker_state{upstream="http://a",state="closed"}', values: 0x60 }
      - { series: 'sluice_breaker_state{upstream="http://b",state="closed"}', values: 1x60 }
      - { series: 'sluice_breaker_state{upstream="http://b",state="open"}', values: 0x60 }
      - { series: 'sluice_policy_fallbacks_total{policy="site",trigger="upstream"}', values: 0+1x60 }
      - { series: 'sluice_policy_fallbacks_total{policy="site",trigger="limit"}', values: 3x60 }
      - { series: 'sluice_decision_log_dropped_total{instance="a"}', values: 0+1x60 }
      - { series: 'sluice_decision_log_dropped_total{instance="b"}', values: 0x46 9x13 }
    promql_expr_test:
      - expr: count without (alertstate, severity, job, kind, state) (ALERTS{alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - { value: 1, labels: '{alertname="SluiceDown",instance="a"}' }
          - { value: 1, labels: '{alertname="SluiceStoreDown",instance="a"}' }
          - { value: 1, labels: '{alertname="SluiceStoreErrors",instance="a"}' }
          - { value: 1, labels: '{alertname="SluiceStoreSlow",instance="a"}' }
          - { value: 1, labels: '{alertname="SluiceTableNearlyFull",instance="a"}' }
          - { value: 1, labels: '{alertname="SluiceTableOverflow",instance="a"}' }
          - { value: 1, labels: '{alertname="SluiceStateNotSaved",instance="a"}' }
          - { value: 1, labels: '{alertname="SluiceManyRefusals",policy="sms"}' }
          - { value: 1, labels: '{alertname="SluiceKeyMissing",policy="sms",limit="phone"}' }
          - { value: 1, labels: '{alertname="SluiceBadSignatures",policy="hook"}' }
          - { value: 1, labels: '{alertname="SluiceBreakerOpen",upstream="http://a"}' }
          - { value: 1, labels: '{alertname="SluiceServingFallbacks",policy="site",trigger="upstream"}' }
          - { value: 1, labels: '{alertname="SluiceDecisionLogDrops",instance="a"}' }
    alert_rule_test:
      - alertname: SluiceKeyMissing
        eval_time: 50m
        exp_alerts:
          - exp_labels: { severity: warning, policy: sms, limit: phone }
            exp_annotations:
              summary: Most calls lack the key of sms/phone. Try one with sluice explain.
