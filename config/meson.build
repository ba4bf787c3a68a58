# Each is a file of roles/: built into the daemon, and installed for people to read.
shipped_roles = ['server', 'database', 'build', 'container-host', 'kubernetes', 'desktop']

config_dir = get_option('prefix') / get_option('sysconfdir') / 'reliefd'
role_dir = get_option('prefix') / get_option('datadir') / 'reliefd' / 'roles'

role_files = []
foreach role : shipped_roles
  role_files += files('roles' / role + '.ini')
endforeach

embedded_roles = custom_target(
  input: role_files,
  output: 'roles.c',
  command: [find_program('embed-roles.sh'), role_dir, '@INPUT@'],
  capture: true,
)

libconfig = static_library(
  'config',
  'arena.c',
  'file.c',
  'fingerprint.c',
  'keys.c',
  'load.c',
  'messages.c',
  'quantity.c',
  'reader.c',
  'schema_action.c',
  'schema_daemon.c',
  'schema_group.c',
  'schema_rule.c',
  'section.c',
  'sources.c',
  'store.c',
  'value_command.c',
  'value_condition.c',
  'value_pattern.c',
  'value_signal.c',
  'value_url.c',
  'values.c',
  'words.c',
  embedded_roles,
  dependencies: [model, dependency('inih')],
)
config = declare_dependency(link_with: libconfig, dependencies: model)

install_data(role_files, install_dir: role_dir)
install_emptydir(config_dir / 'conf.d')
meson.add_install_script('install-config.sh', files('reliefd.ini'), config_dir)
