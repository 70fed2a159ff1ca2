sources += files(
  'attr.c', 'byte_stream.c', 'chunk.c', 'count_table.c', 'data_file.c', 'extras.c',
  'feature_decode.c', 'feature_encode.c', 'file_header.c', 'health.c', 'reader.c', 'record.c',
  'record_stream.c', 'recording.c', 'registers.c', 'sample_decode.c', 'sample_encode.c',
  'side_decode.c', 'side_encode.c', 'stat_read.c', 'stat_write.c', 'trace_guard.c', 'tracepoint.c',
  'tracing_data.c', 'writer.c',
)

libraries += [dependency('libzstd')]
