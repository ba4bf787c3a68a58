foreach name : ['knob', 'undo']
  test(
    name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: [actions, cmocka]),
    env: {'LEDGERS': meson.current_source_dir() / 'ledgers'},
    suite: 'actions',
  )
endforeach

# A folder stands in for the cgroups, so the kernel cannot say who is in which, and a shelter takes rights.
test(
  'executor',
  executable(
    'test_executor',
    'test_executor.c',
    dependencies: [actions, cmocka],
    link_args: '-Wl,--wrap=process_read_cgroup,--wrap=process_read_oom_score_adj',
  ),
  suite: 'actions',
  timeout: 120,
)
