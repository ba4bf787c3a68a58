foreach name : ['knob', 'undo']
  test(
    name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: [actions, cmocka]),
    env: {'LEDGER_VERSION_1': meson.current_source_dir() / 'ledgers/version-1'},
    suite: 'actions',
  )
endforeach
