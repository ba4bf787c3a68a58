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

test(
  'learnt-file',
  executable('test_learnt_file', 'test_learnt_file.c', dependencies: [report, cmocka]),
  args: meson.current_source_dir() / 'learnt-version-1.json',
  suite: 'report',
)
