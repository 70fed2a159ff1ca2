// Opens a file's debug information with libdw.
//
// Left to itself, libdw would decompress every section at once, without limits, in the mapping
// itself, and not from zstd. So it is shown an ELF file made in memory, of the plain sections that
// are needed.
#pragma once

#include <elfutils/libdw.h>

#include "binary/elf_file.h"

// A zeroed one is closed.
struct dwarf_view {
	Dwarf *dwarf;
	size_t size; // Of all its sections.
	Elf *elf;
	struct buffer names;
};

// The file must outlive the view. Sections that only describe variables are left out, unless
// `with_variables` is set. After a failure the view still has to be deinitialised.
struct error *dwarf_view_init(struct dwarf_view *view, const struct elf_file *file,
			      bool with_variables);
void dwarf_view_deinit(struct dwarf_view *view);
