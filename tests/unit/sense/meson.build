foreach name : ['affinity', 'disks', 'host', 'log_sender', 'names', 'process', 'sample_plan', 'tree', 'triggers']
  test(
    name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      link_with: config_fixture,
      dependencies: [sense, sim, systemd_glue, cmocka],
    ),
    suite: 'sense',
    timeout: 300,
  )
endforeach

test(
  'layouts',
  executable(
    'test_layouts',
    'as_root.c',
    'test_layouts.c',
    link_args: ['-Wl,--wrap=container_name_read', '-Wl,--wrap=fstatat64'],
    link_with: config_fixture,
    dependencies: [sense, cmocka, dependency('sqlite3')],
  ),
  suite: 'sense',
)

foreach name : ['diskstats', 'headroom', 'pressure']
  test(
    name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      link_args: '-Wl,--wrap=clock_gettime',
      dependencies: [sense, sim, triage, cmocka],
    ),
    suite: 'sense',
    timeout: 300,
  )
endforeach
