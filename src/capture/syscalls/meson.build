sources += files('call_object.c', 'call_plan.c', 'syscall_tracer.c')

syscalls_object = custom_target('syscalls.bpf.o',
  input: 'programs/syscalls.bpf.c',
  output: 'syscalls.bpf.o',
  depfile: 'syscalls.bpf.d',
  command: bpf_compile,
)
syscalls_linked = custom_target('syscalls.linked.o',
  input: syscalls_object,
  output: 'syscalls.linked.o',
  command: [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@'],
)
sources += custom_target('syscalls.skel.h',
  input: syscalls_linked,
  output: 'syscalls.skel.h',
  command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', 'dwell_calls'],
  capture: true,
)
