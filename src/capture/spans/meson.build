sources += files('locate.c', 'span_timer.c', 'target_files.c')

spans_object = custom_target('spans.bpf.o',
  input: 'spans.bpf.c',
  output: 'spans.bpf.o',
  depfile: 'spans.bpf.d',
  command: bpf_compile,
)
spans_linked = custom_target('spans.linked.o',
  input: spans_object,
  output: 'spans.linked.o',
  command: [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@'],
)
sources += custom_target('spans.skel.h',
  input: spans_linked,
  output: 'spans.skel.h',
  command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', 'dwell_spans'],
  capture: true,
)
