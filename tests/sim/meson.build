# Optimised in every build: the model is not what is under test, and its speed buys more seeds.
libsim = static_library(
  'sim',
  'actuator.c',
  'crowd.c',
  'draw/host.c',
  'draw/troubles.c',
  'kernel/cpus.c',
  'kernel/disks.c',
  'kernel/kernel.c',
  'kernel/memory.c',
  'kernel/tick.c',
  'machine.c',
  'meter.c',
  'processes.c',
  'sample.c',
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
  'judge/endings.c',
  'judge/events.c',
  'judge/properties.c',
  'judge/referee.c',
  'judge/relief.c',
  'judge/steps.c',
  'main.c',
  dependencies: sim,
  override_options: ['optimization=2'],
)
test('simulation', simulate, suite: 'sim', timeout: 600)
