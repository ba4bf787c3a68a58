project(
  'reliefd',
  'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 0.63',
  default_options: ['c_std=gnu17', 'warning_level=2', 'b_pie=true', 'prefix=/usr'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  cc.get_supported_arguments(
    '-Wshadow',
    '-Wformat=2',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
    '-Wstrict-prototypes',
    '-Wmissing-prototypes',
    '-Wimplicit-fallthrough',
    '-Wpointer-arith',
    '-Wlogical-op',
    '-Wduplicated-cond',
    '-fstack-protector-strong',
  ),
  '-D_GNU_SOURCE',
  '-DRELIEFD_VERSION="@0@"'.format(meson.project_version()),
  '-DRELIEFD_CONFIG_DIR="@0@"'.format(get_option('prefix') / get_option('sysconfdir') / 'reliefd'),
  language: 'c',
)
# Resolve every symbol at start: the dynamic linker must not run under pressure.
add_project_link_arguments('-Wl,-z,now', '-Wl,-z,relro', language: 'c')

doc_dir = get_option('prefix') / get_option('datadir') / 'doc' / 'reliefd'
top = include_directories('.')
libsystemd = dependency('libsystemd', version: '>= 248')
jansson = dependency('jansson')
threads = dependency('threads')

install_data('README.md', 'CHANGELOG.md', 'CONTRIBUTING.md', install_dir: doc_dir)
install_subdir('docs', install_dir: doc_dir)

subdir('common')
subdir('config')
subdir('bpf')
subdir('sense')
subdir('policy')
subdir('actions')
subdir('record')
subdir('systemd')
subdir('daemon')
subdir('tools/reliefctl')
subdir('tools/gateway')
subdir('manual')
subdir('tests/bench')
if get_option('tests')
  subdir('tests')
endif
