// Source lines and inlined functions, from DWARF. One thread at a time may use it.
#pragma once

#include "base/containers/string_table.h"
#include "binary/dwarf/dwarf_view.h"
#include "binary/search/search_path.h"
#include "binary/symbol.h"

enum { MAX_INLINE_DEPTH = 256 };

struct debug_info;

// `file` has the DWARF of the binary that `desc` describes. The files that it refers to, dwz's and
// split DWARF's, are looked for through `search`. Names go to `strings`. All four must outlive the
// result.
struct error *debug_info_create(struct search_path *search, const struct binary_desc *desc,
				const struct elf_file *file, struct string_table *strings,
				struct debug_info **out);
void debug_info_destroy(struct debug_info *info);

Dwarf *debug_info_dwarf(const struct debug_info *info);
// As binary_find_places, but functions come as the file has them: mangled where possible.
size_t debug_info_find_places(struct debug_info *info, uint64_t elf_vaddr, bool with_lines,
			      struct source_place out[MAX_INLINE_DEPTH]);
