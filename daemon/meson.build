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
