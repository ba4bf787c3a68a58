groups:
  - name: reliefd
    rules:
      - alert: ReliefdDown
        expr: relief_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: reliefd on {{ $labels.instance }} does not answer its gateway, so nothing protects that host.
      - alert: ReliefdExhausted
        expr: increase(relief_exhausted_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: reliefd on {{ $labels.instance }} has run out of steps for {{ $labels.cause }}.
      - alert: ReliefdWatchedWorkloadStalls
        expr: rate(relief_stall_seconds_total{kind="some"}[2m]) > 0.2 and ignoring (resource, kind) relief_watched
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cgroup }} on {{ $labels.instance }} keeps waiting for {{ $labels.resource }}."
      - alert: ReliefdEndedWork
        expr: increase(relief_actions_total{action=~"terminate|kill|evict", result="ok"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: reliefd on {{ $labels.instance }} has had to {{ $labels.action }} something.
      - alert: ReliefdActionsFail
        expr: increase(relief_actions_total{result="failed"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.action }} fails on {{ $labels.instance }}."
      - alert: ReliefdPaused
        expr: relief_paused == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: reliefd on {{ $labels.instance }} has been paused for an hour.
