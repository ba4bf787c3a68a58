test(
  'triage',
  executable(
    'test_triage',
    'test_triage.c',
    link_args: '-Wl,--wrap=clock_gettime',
    dependencies: [triage, sim, cmocka],
  ),
  suite: 'diagnose',
)
