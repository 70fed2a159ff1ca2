// Finds the function table in a Go program of any version and link mode, and takes names from it.
#pragma once

#include "base/containers/string_table.h"
#include "binary/elf/elf_symbols.h"
#include "unwind/go_table.h"

// Empty if the file has none. It lasts as long as the file.
struct go_table go_file_table(const struct elf_file *file);
// As elf_add_symbols.
void go_add_symbols(const struct go_table *go, const struct placement *placement,
		    struct symbol_table *table);
// As debug_info_find_places, for at most `capacity` places. Names go to `strings`.
size_t go_find_places(const struct go_table *go, uint64_t elf_vaddr, bool with_lines,
		      struct string_table *strings, struct source_place *out, size_t capacity);
