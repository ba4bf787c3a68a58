# promtool test rules alerts_test.yml. In each case, host a is in trouble and host b is not.
rule_files: [../../deploy/chart/files/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'relief_up{instance="a"}', values: 1 0x70}
      - {series: 'relief_up{instance="b"}', values: 1 0 1x70}
      - {series: 'relief_paused{instance="a"}', values: 1x70}
      - {series: 'relief_paused{instance="b"}', values: 1x30 0x40}
      - {series: 'relief_exhausted_total{instance="a",cause="io"}', values: 0 1x70}
      - {series: 'relief_exhausted_total{instance="b",cause="io"}', values: 3x70}
      - {series: 'relief_actions_total{instance="a",action="kill",result="ok"}', values: 0 1x70}
      - {series: 'relief_actions_total{instance="a",action="evict",result="failed"}', values: 0 1x70}
      - {series: 'relief_actions_total{instance="b",action="throttle",result="ok"}', values: 0+1x70}
      - {series: 'relief_watched{instance="a",cgroup="/web"}', values: 1x70}
      - {series: 'relief_stall_seconds_total{instance="a",cgroup="/web",resource="io",kind="some"}', values: 0+30x70}
      - {series: 'relief_stall_seconds_total{instance="a",cgroup="/web",resource="cpu",kind="some"}', values: 0+3x70}
      - {series: 'relief_stall_seconds_total{instance="b",cgroup="/job",resource="io",kind="some"}', values: 0+50x70}
    alert_rule_test:
      - alertname: ReliefdDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "reliefd on a does not answer its gateway, so nothing protects that host."}
      - alertname: ReliefdExhausted
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, cause: io}
            exp_annotations: {summary: reliefd on a has run out of steps for io.}
      - alertname: ReliefdExhausted
        eval_time: 15m
      - alertname: ReliefdWatchedWorkloadStalls
        eval_time: 4m
      - alertname: ReliefdWatchedWorkloadStalls
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, cgroup: /web, resource: io, kind: some}
            exp_annotations: {summary: /web on a keeps waiting for io.}
      - alertname: ReliefdEndedWork
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, action: kill, result: ok}
            exp_annotations: {summary: reliefd on a has had to kill something.}
      - alertname: ReliefdActionsFail
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, action: evict, result: failed}
            exp_annotations: {summary: evict fails on a.}
      - alertname: ReliefdPaused
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: reliefd on a has been paused for an hour.}
