// Opens debug information with libdw, and keeps libdw away from the file system.
//
// Left to itself, libdw would decompress every section at once, without limits and not from zstd,
// and would open whatever paths the file names. So it is shown ELF files made in memory, of the
// plain sections that are needed. Never ask it for the split half of a unit in any other way than
// dwarf_view_init_split.
#pragma once

#include <elfutils/libdw.h>

#include "binary/elf/elf_excerpt.h"

// A zeroed one is closed. One that failed to open still has to be deinitialised.
struct dwarf_view {
	Dwarf *dwarf;
	size_t size; // Of the sections that it brought in.
	Elf *elf;
	struct elf_excerpt excerpt;
};

// The file must outlive the view. Sections that only describe variables are left out, unless
// `with_variables` is set.
struct error *dwarf_view_init(struct dwarf_view *view, const struct elf_file *file,
			      bool with_variables);
// Finds in `dwo`, a .dwo or .dwp file, the other half of `skeleton`, which is a unit of `file`.
// False if it is not there, as after a rebuild. `dwo` may be closed afterwards.
bool dwarf_view_init_split(struct dwarf_view *view, const struct elf_file *file,
			   Dwarf_Die *skeleton, const struct elf_file *dwo, Dwarf_Die *half);
void dwarf_view_deinit(struct dwarf_view *view); // Usable as a guard.

// Moves to the next sibling in a recursive walk, whose levels share *furthest; it starts at 0. A
// crafted sibling may lead back among the children, which ends the level rather than repeat them.
bool die_next_sibling(Dwarf_Die *die, uintptr_t *furthest);
// As dwarf_formref_die, but right for `dwz --dwarf-5` too.
Dwarf_Die *die_from_reference(Dwarf_Attribute *reference, Dwarf_Die *out);
// An attribute of the DIE, or of the one that it is a copy of. NULL or 0 if there is none.
Dwarf_Attribute *die_attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *out);
const char *die_string(Dwarf_Die *die, unsigned name);
uint64_t die_number(Dwarf_Die *die, unsigned name);
// The whole path of a file in the unit's line table. The caller frees it.
char *unit_source_path(Dwarf_Die *unit, const char *file);
