libsense = static_library(
  'sense',
  'counters.c',
  'disks.c',
  'headroom.c',
  'fd_cache.c',
  'locks.c',
  'names.c',
  'naming.c',
  'paths.c',
  'pressure.c',
  'container_table.c',
  'sample_plan.c',
  'sensor.c',
  'tree.c',
  'triggers.c',
  dependencies: [base, probes, libsystemd],
)
sense = declare_dependency(link_with: libsense, dependencies: [base, probes])
