sources += files(
  'export_data.c', 'firefox.c', 'folded.c', 'gzip.c', 'hot_lines.c', 'pprof.c', 'prefix_tree.c',
  'rank.c', 'sample_json.c',
)

libraries += [dependency('zlib'), dependency('libprotobuf-c')]

sources += custom_target('pprof.pb-c',
  input: 'pprof.proto',
  output: ['pprof.pb-c.c', 'pprof.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@',
            '@INPUT@'],
)
