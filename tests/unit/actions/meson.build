foreach name : ['knob', 'undo']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [actions, cmocka]), suite: 'actions')
endforeach
