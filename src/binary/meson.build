sources += files(
  'binary.c', 'binary_set.c', 'debug_info.c', 'debuginfod.c', 'decompress.c', 'demangle.c',
  'dwarf_view.c', 'elf_file.c', 'elf_imports.c', 'elf_symbols.c', 'elf_unwind.c', 'jit.c',
  'jit_names.c', 'kallsyms.c', 'kallsyms_cache.c', 'kernel.c', 'parts.c', 'process.c', 'search.c',
  'search_path.c', 'source_files.c', 'split_unit.c', 'symbol_log.c', 'symbol_table.c',
  'code/disassembler.c', 'code/listing.c', 'code/recent_arm64.c', 'code/recent_x86.c',
)

libraries += [
  dependency('libelf'), dependency('libdw'), dependency('zlib'), dependency('liblzma'),
  dependency('libzstd'), cc.find_library('iberty'),
]
