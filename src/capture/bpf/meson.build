sources += files(
  'decoder.c', 'programs.c', 'ring_lease.c', 'rings.c', 'tracer.c', 'wait_cause.c',
)

libbpf = dependency('libbpf', version: '>= 1.0')
libraries += libbpf

bpf_architectures = {'x86_64': '-D__x86_64__', 'aarch64': '-D__aarch64__'}
bpf_object = custom_target('tracer.bpf.o',
  input: 'programs/tracer.bpf.c',
  output: 'tracer.bpf.o',
  depfile: 'tracer.bpf.d',
  command: [
    find_program('clang', native: true), '-target', 'bpfel', '-mcpu=v3', '-O2', '-g', '-std=gnu11',
    '-ffreestanding', '-fno-stack-protector', '-Wall', '-Werror',
    '-fdebug-prefix-map=' + meson.project_build_root() + '=.',
    bpf_architectures[host_machine.cpu_family()], '-I', meson.project_source_root() / 'src',
    '-idirafter', libbpf.get_variable(pkgconfig: 'includedir'),
    '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
  ],
)

# Its bytes as a C initializer.
sources += custom_target('tracer.bpf.h',
  input: bpf_object,
  output: 'tracer.bpf.h',
  command: ['sh', '-c', 'od -An -v -tu1 "$1" | sed "s/[0-9][0-9]*/&,/g"', '-', '@INPUT@'],
  capture: true,
)
