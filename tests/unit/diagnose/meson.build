test('triage', executable('test_triage', 'test_triage.c', dependencies: [triage, cmocka]), suite: 'diagnose')
