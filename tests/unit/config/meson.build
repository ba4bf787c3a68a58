config_fixture = static_library('config-fixture', 'fixture.c', dependencies: [config, cmocka])

foreach name : [
  'files',
  'fingerprint',
  'grammar',
  'limits',
  'membership',
  'mistakes',
  'pattern',
  'print',
  'spellings',
  'urls',
  'inherited_traits',
]
  test(
    name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      link_with: config_fixture,
      dependencies: [config, model, base, cmocka],
    ),
    suite: 'config',
    timeout: 120,
  )
endforeach
