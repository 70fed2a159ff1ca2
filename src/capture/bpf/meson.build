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

# Ubuntu's bpftool is a wrapper that wants the running kernel's own package. Any real one will do.
bpftool = find_program(
  run_command('sh', '-c', 'ls /usr/lib/linux-tools/*/bpftool | tail -1', check: false).stdout().split(),
  'bpftool', '/usr/sbin/bpftool', native: true)

# Each object's source, and its own flags.
bpf_objects = {
  'tracer': ['programs/tracer.bpf.c'],
  'calls': ['../syscalls/programs/syscalls.bpf.c'],
  'spans': ['../spans/spans.bpf.c'],
}
foreach index : range(walkers.length())
  bpf_objects += {walkers[index]: ['programs/walker.bpf.c', [
    '-DWALKER="runtime/@0@/walker.h"'.format(walkers[index]), '-DWALKER_INDEX=@0@'.format(index),
  ]]}
endforeach

walker_objects = []
foreach name, recipe : bpf_objects
  compiled = custom_target(name + '.bpf.o',
    input: recipe[0],
    output: name + '.bpf.o',
    depfile: name + '.bpf.d',
    command: bpf_compile + recipe.get(1, []),
  )
  # Linking drops the DWARF, which the kernel has no use for.
  linked = custom_target(name + '.linked.o',
    input: compiled,
    output: name + '.linked.o',
    command: [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@'],
  )
  if name in walkers
    walker_objects += linked
  else
    sources += custom_target(name + '.skel.h',
      input: linked,
      output: name + '.skel.h',
      command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', 'dwell_' + name],
      capture: true,
    )
  endif
endforeach
sources += custom_target('walker_objects.h',
  input: walker_objects,
  output: 'walker_objects.h',
  command: [find_program('python3'), files('embed_walkers.py'), '@INPUT@'],
  capture: true,
)
