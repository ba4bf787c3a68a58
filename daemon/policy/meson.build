libpolicy = static_library(
  'policy',
  'assess.c',
  'blame.c',
  'diagnose.c',
  'evidence.c',
  'hold.c',
  'incident.c',
  'ladder.c',
  'operator.c',
  'policy.c',
  'rates.c',
  'release.c',
  'step.c',
  'throttle.c',
  'usage.c',
  dependencies: model,
)
policy = declare_dependency(link_with: libpolicy, dependencies: model)
