sources += files(
  'allocators.c', 'blocks.c', 'preload.c', 'programs_watch.c', 'reports.c', 'resident.c',
)

# It runs inside other programs, so it is built the same way whatever dwell itself is built with.
uninstrumented = ['-fno-sanitize=all', '-fno-profile-arcs', '-fno-lto']
heap_library = shared_library('dwell-heap',
  'library/address_set.c', 'library/functions.c', 'library/interpose.c', 'library/sampler.c',
  include_directories: include_directories('../..'),
  c_args: uninstrumented + ['-O2', '-g0', '-fno-builtin', '-fasynchronous-unwind-tables',
                            '-U_FORTIFY_SOURCE'],
  link_args: uninstrumented + ['-Wl,-z,now'],
  gnu_symbol_visibility: 'hidden',
)
sources += custom_target('heap_library.h',
  input: heap_library,
  output: 'heap_library.h',
  command: [find_program('python3'), '-c',
            'import sys; print(*open(sys.argv[1], "rb").read(), sep=",")', '@INPUT@'],
  capture: true,
)
