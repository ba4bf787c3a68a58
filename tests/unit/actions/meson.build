foreach name : ['knob', 'undo']
  test(
    name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: [actions, cmocka]),
    env: {'LEDGERS': meson.current_source_dir() / 'ledgers'},
    suite: 'actions',
  )
endforeach
