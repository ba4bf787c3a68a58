foreach name : ['affinity', 'disks', 'host', 'log_sender', 'names', 'process', 'sample_plan', 'tree']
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
