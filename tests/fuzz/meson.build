# Only clang can link these, in a build with -fsanitize=fuzzer-no-link.
fuzzers = {
  'config': [[], [config]],
  'control': [files('../../daemon/instructions.c', '../../daemon/runtime_file.c'), [base, config, policy, systemd_glue]],
  'kernel': [[], [config, sense, triage]],
  'ledger': [[], [actions]],
  'pattern': [[], [base]],
  'record': [[], [record]],
}
# What would act on this host is cut off.
cut_off = {'ledger': ['command_run', 'knob_write', 'process_signal', 'signal_each_process', 'usleep']}

foreach name, parts : fuzzers
  link_args = ['-fsanitize=fuzzer']
  foreach function : cut_off.get(name, [])
    link_args += '-Wl,--wrap=' + function
  endforeach
  executable(
    'fuzz_' + name,
    ['fuzz_' + name + '.c', parts[0]],
    dependencies: parts[1],
    link_args: link_args,
    build_by_default: false,
  )
endforeach
