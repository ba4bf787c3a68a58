foreach name : ['affinity', 'disks', 'host', 'names', 'process', 'sample_plan', 'tree']
  test(
    name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      link_with: config_fixture,
      dependencies: [sense, sim, cmocka],
    ),
    suite: 'sense',
    timeout: 300,
  )
endforeach
