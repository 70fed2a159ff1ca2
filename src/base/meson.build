sources += files(
  'arena.c', 'buffer.c', 'error.c', 'file.c', 'hash_index.c', 'id_map.c', 'library.c',
  'mapped_file.c', 'memory.c', 'notes.c', 'options.c', 'output_file.c', 'short_name.c', 'string_table.c', 'text.c',
  'thread.c', 'units.c', 'vector.c',
)
