libbpf = dependency('libbpf', version: '>= 1.0')
bpftool = find_program('bpftool', '/usr/sbin/bpftool')
# asm/types.h is in the native target's folder, where clang does not look when it compiles for BPF.
multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()

probes_object = custom_target(
  input: 'stalls.bpf.c',
  output: 'stalls.debug.o',
  depend_files: 'stalls.h',
  command: [
    find_program('clang'),
    ['-target', 'bpf', '-O2', '-g', '-Wall', '-Wextra', get_option('werror') ? '-Werror' : []],
    ['-idirafter', '/usr/include' / multiarch, '-idirafter', libbpf.get_variable('includedir')],
    ['-c', '@INPUT@', '-o', '@OUTPUT@'],
  ],
)
# Linking keeps the BTF and drops the DWARF.
probes_linked = custom_target(
  input: probes_object,
  output: 'stalls.o',
  command: [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@'],
)
probes_skeleton = custom_target(
  input: probes_linked,
  output: 'stalls.skel.h',
  command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', 'stalls'],
  capture: true,
)

libprobes = static_library('probes', 'probes.c', probes_skeleton, dependencies: [base, libbpf])
probes = declare_dependency(link_with: libprobes, dependencies: base)
