# Optimised in every build: the model is not what is under test, and its speed buys more seeds.
libsim = static_library(
  'sim',
  '../../sim/actuator.c',
  '../../sim/kernel.c',
  '../../sim/machine.c',
  '../../sim/sim.c',
  '../../sim/trace.c',
  '../../sim/triggers.c',
  dependencies: [config, policy],
  override_options: ['optimization=2'],
)
sim = declare_dependency(link_with: libsim, dependencies: [config, policy])

libpolicy_fixture = static_library('policy-fixture', 'fixture.c', dependencies: [sim, cmocka])

foreach name : ['blame', 'diagnose', 'ladder', 'release']
  test(
    name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      link_with: libpolicy_fixture,
      dependencies: [sim, cmocka],
    ),
    suite: 'policy',
  )
endforeach

test(
  'link',
  find_program('link-test.sh'),
  args: [find_program('nm').full_path(), libpolicy, libmodel],
  suite: 'policy',
)
