sources += files(
  'chunk.c', 'health.c', 'heap.c', 'recording.c', 'spans.c',
  'file/attr.c', 'file/byte_stream.c', 'file/data_file.c', 'file/extras.c', 'file/feature_decode.c',
  'file/feature_encode.c', 'file/file_header.c', 'file/reader.c', 'file/record_stream.c',
  'file/writer.c',
  'records/function_record.c', 'records/record.c', 'records/registers.c', 'records/sample_decode.c', 'records/sample_encode.c',
  'records/side_decode.c', 'records/side_encode.c',
  'stat/count_table.c', 'stat/stat_read.c', 'stat/stat_write.c', 'stat/topology.c',
  'tracing/trace_guard.c', 'tracing/tracepoint.c', 'tracing/tracing_data.c',
)

libraries += [dependency('libzstd')]

subdir('syscalls')
