sources += files(
  'binary.c', 'binary_files.c', 'binary_set.c', 'demangle.c', 'language.c',
  'symbol_log.c', 'symbol_table.c',
  'code/disassembler.c', 'code/listing.c', 'code/recent_arm64.c', 'code/recent_x86.c',
  'dwarf/debug_info.c', 'dwarf/dwarf_view.c', 'dwarf/source_files.c', 'dwarf/split_unit.c',
  'elf/decompress.c', 'elf/elf_binary.c', 'elf/elf_excerpt.c',
  'elf/elf_file.c', 'elf/elf_imports.c',
  'elf/elf_symbols.c', 'elf/elf_unwind.c',
  'go/go_file.c',
  'jit/jit.c', 'jit/jit_names.c',
  'kernel/kallsyms.c', 'kernel/kallsyms_cache.c', 'kernel/kernel.c', 'kernel/kernel_binary.c',
  'kernel/variables.c',
  'search/build_id_cache.c', 'search/cache_archive.c',
  'search/debuginfod.c', 'search/process_files.c', 'search/search.c', 'search/search_path.c',
)

libraries += [
  dependency('libelf'), dependency('libdw'), dependency('zlib'), dependency('liblzma'),
  dependency('libzstd'), cc.find_library('iberty'),
]

# It is loaded when first needed, so only its headers count here.
libraries += dependency('libarchive').partial_dependency(compile_args: true, includes: true)
