libpolicy = static_library(
  'policy',
  'assess.c',
  'blame.c',
  'diagnose.c',
  'hold.c',
  'incident.c',
  'ladder.c',
  'policy.c',
  'rates.c',
  'release.c',
  'step.c',
  'throttle.c',
  'usage.c',
  dependencies: model,
)
policy = declare_dependency(link_with: libpolicy, dependencies: model)
