# All is well for an hour, and then all is wrong.
rule_files: [../../examples/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="matins"}', values: 1+0x60 0+0x60}
      - {series: 'matins_live_roles{role="worker"}', values: 1+0x120}
      - {series: 'matins_stuck_roles{role="worker"}', values: 0+0x60 1+0x60}
      - {series: matins_overdue_seconds, values: 0+0x60 60+60x60}
      - {series: 'matins_queue_age_seconds{queue="runs"}', values: 1+0x60 60+60x60}
      - {series: matins_blocked, values: 0+0x60 1+0x60}
      - {series: matins_dead_entries, values: 0+0x60 1+0x60}
      - {series: matins_failing_jobs, values: 0+0x60 1+0x60}
      - {series: matins_unreadable_jobs, values: 0+0x120}
      - {series: 'matins_run_lateness_seconds_bucket{le="1.0"}', values: 0+1x60 60+0x60}
      - {series: 'matins_run_lateness_seconds_bucket{le="120.0"}', values: 0+1x120}
      - {series: 'matins_run_lateness_seconds_bucket{le="+Inf"}', values: 0+1x120}
      - {series: 'matins_group_waiting{group="github"}', values: 3+0x20 0+0x39 3+0x60}  # a short wait is well
      - {series: 'matins_tenant_waiting{tenant="acme"}', values: 3+0x20 0+0x39 3+0x60}
      - {series: 'matins_tenant_spent_today_dollars{tenant="acme"}', values: 4+0x60 5+0x60}
      - {series: 'matins_tenant_daily_budget_dollars{tenant="acme"}', values: 5+0x120}
      - {series: 'matins_tenant_spent_today_dollars{tenant="unlimited"}', values: 9+0x120}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 59m, exp_samples: []}
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 110m, exp_samples: [{labels: '{}', value: 11}]}
