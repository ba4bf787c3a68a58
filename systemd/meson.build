libglue = static_library(
  'glue',
  'journal.c',
  'journal_sender.c',
  'socket.c',
  'units.c',
  dependencies: [base, libsystemd],
)
systemd_glue = declare_dependency(link_with: libglue, dependencies: [base, libsystemd])

configure_file(
  input: 'reliefd.service.in',
  output: 'reliefd.service',
  configuration: {
    'bindir': get_option('prefix') / get_option('bindir'),
    'sbindir': get_option('prefix') / get_option('sbindir'),
  },
  install_dir: get_option('prefix') / 'lib' / 'systemd' / 'system',
)
