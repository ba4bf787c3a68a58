data_dir = get_option('datadir')
install_data('completion/reliefctl.bash', rename: 'reliefctl', install_dir: data_dir / 'bash-completion/completions')
install_data('completion/reliefd.bash', rename: 'reliefd', install_dir: data_dir / 'bash-completion/completions')
install_data('completion/_reliefd', install_dir: data_dir / 'zsh/vendor-completions')
install_data('reliefd.catalog', install_dir: 'lib/systemd/catalog')

lowdown = find_program('lowdown', required: get_option('man'))
if not lowdown.found()
  subdir_done()
endif

# Each man page is a page of docs/: its name, section, source, summary and synopsis.
pages = [
  ['reliefd', '8', 'reliefd.md', 'keep the work that matters responsive under pressure', '**reliefd** [*OPTION*...]'],
  ['reliefd.ini', '5', 'configuration.md', 'the configuration of reliefd', '/etc/reliefd/reliefd.ini'],
  ['reliefctl', '1', 'reliefctl.md', 'find out who is stalled, and steer reliefd', '**reliefctl** [`--json`] *COMMAND*'],
]
if has_gateway
  pages += [
    ['relief-gateway', '8', 'gateway.md', 'the part of reliefd that has a network', '**relief-gateway** [`--link` *SOCKET*]'],
  ]
endif

foreach page : pages
  custom_target(
    input: meson.project_source_root() / 'docs' / page[2],
    output: page[0] + '.' + page[1],
    command: [find_program('make-page.sh'), lowdown, page[0], page[1], '@INPUT@', page[3], page[4], doc_dir],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page[1],
  )
endforeach
