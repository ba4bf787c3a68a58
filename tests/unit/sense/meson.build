foreach name : ['disks', 'names', 'process', 'round', 'tree']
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
