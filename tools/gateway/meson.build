libcurl = dependency('libcurl', version: '>= 7.76', required: get_option('gateway'))
microhttpd = dependency('libmicrohttpd', required: get_option('gateway'))
has_gateway = libcurl.found() and microhttpd.found()
if not has_gateway
  subdir_done()
endif

executable(
  'relief-gateway',
  'answer.c',
  'exposition.c',
  'http.c',
  'kubernetes/api.c',
  'kubernetes/events.c',
  'kubernetes/evict.c',
  'kubernetes/memory_request.c',
  'kubernetes/pods.c',
  'kubernetes/taints.c',
  'request_queue.c',
  'main.c',
  'metrics.c',
  'shed.c',
  'tcp.c',
  'uplink.c',
  'webhook.c',
  dependencies: [base, libsystemd, libcurl, microhttpd],
  install: true,
  install_dir: get_option('sbindir'),
)

configure_file(
  input: meson.project_source_root() / 'systemd' / 'relief-gateway.service.in',
  output: 'relief-gateway.service',
  configuration: {'sbindir': get_option('prefix') / get_option('sbindir')},
  install_dir: get_option('prefix') / 'lib' / 'systemd' / 'system',
)
