# Alert rules for a scrape job named `matins`. Every web process reports the whole fleet, hence max().
groups:
  - name: matins
    rules:
      - alert: MatinsUnreachable
        expr: (max(up{job="matins"}) or vector(0)) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No Matins web process answers, or its store is out of reach.
      - alert: MatinsRoleDown
        expr: max by (role) (matins_live_roles - matins_stuck_roles) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No {{ $labels.role }} is at work. See `matins status`.
      - alert: MatinsBlocked
        expr: max(matins_blocked) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The broker or the replicas are out of reach, so no run can start.
      - alert: MatinsJobsOverdue
        expr: max(matins_overdue_seconds) > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Jobs are due, and no beat fires them.
      - alert: MatinsQueueStalled
        expr: max by (queue) (matins_queue_age_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Work in {{ $labels.queue }} has waited for over five minutes. Add workers.
      - alert: MatinsResultsUnheard
        expr: max(matins_dead_entries) > 0
        labels: {severity: warning}
        annotations:
          summary: Results were given up on. See `matins deliveries --state dead`.
      - alert: MatinsJobsFailing
        expr: max(matins_failing_jobs + matins_unreadable_jobs) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Jobs keep failing. See `matins incidents` and `matins status`.
      - alert: MatinsRunsLate
        expr: histogram_quantile(0.95, max by (le) (rate(matins_run_lateness_seconds_bucket[15m]))) > 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One run in twenty starts over 30 seconds late. Add workers.
      - alert: MatinsGroupBacklog
        expr: max by (group) (matins_group_waiting) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Runs have been waiting for the group {{ $labels.group }} for half an hour. Its limit may be too low.
      - alert: MatinsTenantBacklog
        expr: max by (tenant) (matins_tenant_waiting) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The tenant {{ $labels.tenant }} has been at its concurrency for half an hour, and its runs wait.
      - alert: MatinsTenantBudgetSpent
        expr: max by (tenant) (matins_tenant_spent_today_dollars / matins_tenant_daily_budget_dollars) >= 1
        labels: {severity: warning}
        annotations:
          summary: The tenant {{ $labels.tenant }} has spent its budget for today.
