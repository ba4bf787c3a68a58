libbpf = dependency('libbpf', version: '>= 1.0', required: get_option('bpf'))
bpftool = find_program('bpftool', '/usr/sbin/bpftool', required: get_option('bpf'))
clang = find_program('clang', required: get_option('bpf'))
if not libbpf.found() or not bpftool.found() or not clang.found()
  libprobes = static_library('probes', 'absent.c', dependencies: base)
  probes = declare_dependency(link_with: libprobes, compile_args: '-DRELIEFD_WITHOUT_BPF', dependencies: base)
  subdir_done()
endif

# asm/types.h is in the native target's folder, where clang does not look when it compiles for BPF.
multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
includes = libbpf.get_variable('includedir')

skeletons = {}
foreach name : ['stalls', 'trace']
  compiled = custom_target(
    input: name + '.bpf.c',
    output: name + '.debug.o',
    depend_files: [name + '.h', 'hooks.bpf.h', 'io_uring.bpf.h'],
    command: [
      clang,
      ['-target', 'bpf', '-O2', '-g', '-Wall', '-Wextra', get_option('werror') ? '-Werror' : []],
      ['-idirafter', '/usr/include' / multiarch, '-idirafter', includes, '-idirafter', includes / multiarch],
      ['-c', '@INPUT@', '-o', '@OUTPUT@'],
    ],
  )
  # Linking keeps the BTF and drops the DWARF.
  linked = custom_target(
    input: compiled,
    output: name + '.o',
    command: [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@'],
  )
  skeleton = custom_target(
    input: linked,
    output: name + '.skel.h',
    command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', name],
    capture: true,
  )
  skeletons += {name: skeleton}
endforeach

libprobes = static_library(
  'probes',
  'hooks.c',
  ['probes.c', skeletons['stalls']],
  ['tracer.c', skeletons['trace']],
  dependencies: [base, libbpf],
)
probes = declare_dependency(link_with: libprobes, dependencies: base)
