foreach name : ['round', 'tree']
  test(
    name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: [sense, sim, cmocka]),
    suite: 'sense',
    timeout: 300,
  )
endforeach
