sources += files(
  'decoder.c', 'operand_decoder.c', 'programs.c', 'ring_lease.c', 'rings.c', 'tracer.c', 'walkers.c',
)

libbpf = dependency('libbpf', version: '>= 1.1')
libraries += libbpf

bpf_architectures = {'x86_64': '-D__x86_64__', 'aarch64': '-D__aarch64__'}
bpf_compile = [
  find_program('clang', native: true), '-target', 'bpfel', '-mcpu=v3', '-O2', '-g', '-std=gnu11',
  '-ffreestanding', '-fno-stack-protector', '-Wall', '-Werror',
  '-fdebug-prefix-map=' + meson.project_build_root() + '=.',
  bpf_architectures[host_machine.cpu_family()], '-I', meson.project_source_root() / 'src',
  '-idirafter', libbpf.get_variable(pkgconfig: 'includedir'),
  '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
]
bpf_object = custom_target('tracer.bpf.o',
  input: 'programs/tracer.bpf.c',
  output: 'tracer.bpf.o',
  depfile: 'tracer.bpf.d',
  command: bpf_compile,
)

# Ubuntu's bpftool is a wrapper that wants the running kernel's own package. Any real one will do.
bpftool = find_program(
  run_command('sh', '-c', 'ls /usr/lib/linux-tools/*/bpftool | tail -1', check: false).stdout().split(),
  'bpftool', '/usr/sbin/bpftool', native: true)

# Linking drops the DWARF, which the kernel has no use for.
bpf_linked = custom_target('tracer.linked.o',
  input: bpf_object,
  output: 'tracer.linked.o',
  command: [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@'],
)
sources += custom_target('tracer.skel.h',
  input: bpf_linked,
  output: 'tracer.skel.h',
  command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', 'dwell_bpf'],
  capture: true,
)

walker_objects = []
foreach walker : walkers
  compiled = custom_target(walker + '.bpf.o',
    input: 'programs/walker.bpf.c',
    output: walker + '.bpf.o',
    depfile: walker + '.bpf.d',
    command: bpf_compile + ['-DWALKER="runtime/@0@/walker.h"'.format(walker),
                            '-DWALKER_INDEX=@0@'.format(walker_objects.length())],
  )
  walker_objects += custom_target(walker + '.walker.o',
    input: compiled,
    output: walker + '.walker.o',
    command: [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@'],
  )
endforeach
sources += custom_target('walker_objects.h',
  input: walker_objects,
  output: 'walker_objects.h',
  command: [find_program('python3'), files('embed_walkers.py'), '@INPUT@'],
  capture: true,
)
