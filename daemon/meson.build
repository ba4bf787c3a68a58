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
  'unit_setup.c',
  'children.c',
  'helper.c',
  'instructions.c',
  'link/metrics_snapshot.c',
  'link/messages.c',
  'link/link.c',
  'link/metrics_counters.c',
  'main.c',
  'manager.c',
  'notifier.c',
  'overflows.c',
  'reload.c',
  'realtime.c',
  'runtime_file.c',
  'saved_limits.c',
  'startup.c',
  'undo_process.c',
  dependencies: [actions, config, policy, record, report, sense, systemd_glue],
  install: true,
  install_dir: get_option('sbindir'),
)
