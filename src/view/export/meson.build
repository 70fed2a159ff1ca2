sources += files(
  'collection.c', 'firefox.c', 'folded.c', 'gzip.c', 'hot_lines.c', 'label_tree.c', 'pprof.c',
  'rank.c',
)

libraries += [dependency('zlib'), dependency('libprotobuf-c')]

sources += custom_target('pprof.pb-c',
  input: 'pprof.proto',
  output: ['pprof.pb-c.c', 'pprof.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@',
            '@INPUT@'],
)
