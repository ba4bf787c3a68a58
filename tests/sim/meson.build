# Optimised in every build: the model is not what is under test, and its speed buys more seeds.
libsim = static_library(
  'sim',
  'actuator.c',
  'kernel.c',
  'machine.c',
  'scenario.c',
  'sim.c',
  'trace.c',
  'triggers.c',
  dependencies: [config, policy],
  override_options: ['optimization=2'],
)
sim = declare_dependency(link_with: libsim, dependencies: [config, policy])

simulate = executable(
  'simulate',
  'main.c',
  'properties.c',
  dependencies: sim,
  override_options: ['optimization=2'],
)
test('simulation', simulate, suite: 'sim', timeout: 300)
