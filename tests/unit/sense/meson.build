test('round', executable('test_round', 'test_round.c', dependencies: [sense, sim, cmocka]), suite: 'sense')
