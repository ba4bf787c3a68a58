test(
  'sets',
  executable(
    'test_sets',
    'test_sets.c',
    files('../../../daemon/link/metrics_counters.c', '../../../daemon/link/metrics_snapshot.c'),
    dependencies: [report, policy, systemd_glue, cmocka],
    link_args: ['-Wl,--wrap=sd_journal_sendv', '-Wl,--wrap=policy_each_incident'],
  ),
  suite: 'report',
)
