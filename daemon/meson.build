subdir('policy')
subdir('record')

libsense = static_library(
  'sense',
  'sense/counters.c',
  'sense/disks.c',
  'sense/headroom.c',
  'sense/kept.c',
  'sense/locks.c',
  'sense/names.c',
  'sense/naming.c',
  'sense/paths.c',
  'sense/pressure.c',
  'sense/roster.c',
  'sense/round.c',
  'sense/sensor.c',
  'sense/tree.c',
  'sense/triggers.c',
  dependencies: [base, probes, libsystemd],
)
sense = declare_dependency(link_with: libsense, dependencies: [base, probes])

libreport = static_library(
  'report',
  'report/control.c',
  'report/reporter.c',
  'report/status.c',
  dependencies: [config, policy, sense, systemd_glue],
)
report = declare_dependency(link_with: libreport, dependencies: [base, jansson])

executable(
  'reliefd',
  'groundwork.c',
  'helper.c',
  'instructions.c',
  'link/census.c',
  'link/letters.c',
  'link/link.c',
  'link/tally.c',
  'main.c',
  'manager.c',
  'notifier.c',
  'reload.c',
  'residence.c',
  'startup.c',
  dependencies: [actions, config, policy, record, report, sense, systemd_glue],
  install: true,
  install_dir: get_option('sbindir'),
)
