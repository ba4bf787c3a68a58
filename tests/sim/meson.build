# The model itself (`sim`) is built in ../unit/policy, which comes first and shares it.
simulate = executable(
  'simulate',
  'main.c',
  'properties.c',
  'scenario.c',
  dependencies: sim,
  override_options: ['optimization=2'],
)
test('simulation', simulate, suite: 'sim', timeout: 300)
