libglue = static_library(
  'glue',
  'desktop.c',
  'journal.c',
  'journal_sender.c',
  'socket.c',
  'units.c',
  dependencies: [base, libsystemd],
)
systemd_glue = declare_dependency(link_with: libglue, dependencies: [base, libsystemd])

kprobes = '''# On arm64 before Linux 6.4 the probes are kprobes, for which Debian asks this. reliefd gives it up as it starts.
CapabilityBoundingSet=CAP_SYS_ADMIN
'''

foreach unit : ['reliefd.service', 'reliefd-undo.service']
  configure_file(
    input: unit + '.in',
    output: unit,
    configuration: {
      'bindir': get_option('prefix') / get_option('bindir'),
      'sbindir': get_option('prefix') / get_option('sbindir'),
      'sandbox': import('fs').read('sandbox.conf'),
      'kprobes': host_machine.cpu_family() == 'aarch64' ? kprobes : '',
    },
    install_dir: get_option('prefix') / 'lib' / 'systemd' / 'system',
  )
endforeach
