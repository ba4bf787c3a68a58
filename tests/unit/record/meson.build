foreach name : ['format', 'record']
  test(
    name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: [record, sim, cmocka]),
    env: {'KEPT_RECORDS': meson.project_source_root() / 'tests/cli/records'},
    suite: 'record',
    timeout: 300,
  )
endforeach
