sources += files(
  'buffer.c', 'error.c', 'file.c', 'library.c', 'mapped_file.c', 'memory.c', 'notes.c', 'options.c',
  'output_file.c', 'short_name.c', 'text.c', 'thread.c', 'units.c',
  'containers/arena.c', 'containers/buckets.c', 'containers/hash_index.c', 'containers/id_map.c',
  'containers/string_table.c', 'containers/vector.c',
)
