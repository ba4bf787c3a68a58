libpolicy_fixture = static_library('policy-fixture', 'fixture.c', dependencies: [sim, cmocka])

foreach name : [
  'blame',
  'containers',
  'delegation',
  'diagnose',
  'freeze_trial',
  'ladder',
  'operator',
  'pods',
  'release',
  'swap',
  'trimming',
]
  test(
    name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      link_with: libpolicy_fixture,
      dependencies: [sim, cmocka],
    ),
    suite: 'policy',
    timeout: 300,
  )
endforeach

foreach name : ['prevention', 'scenarios_crowds', 'scenarios_hosts', 'scenarios_remedies']
  test(
    name,
    executable(
      'test_' + name,
      'stage.c',
      'test_' + name + '.c',
      link_with: libpolicy_fixture,
      dependencies: [sim, cmocka],
    ),
    suite: 'policy',
    timeout: 120,
  )
endforeach

test(
  'link',
  find_program('link-test.sh'),
  args: [find_program('nm').full_path(), libpolicy, libmodel],
  suite: 'policy',
)
