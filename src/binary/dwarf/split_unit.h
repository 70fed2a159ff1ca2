// The sections of a unit's split half: all of a .dwo file, or the unit's share of a .dwp package.
#pragma once

#include "binary/elf/elf_file.h"

enum split_section {
	SPLIT_INFO,
	SPLIT_ABBREV,
	SPLIT_STR,
	SPLIT_STR_OFFSETS,
	SPLIT_RNGLISTS,
	SPLIT_SECTIONS,
};

extern const char *const split_section_names[SPLIT_SECTIONS];

struct split_unit {
	struct cursor sections[SPLIT_SECTIONS]; // Any may be empty.
	struct buffer strings, string_offsets; // Those two sections, for a unit of a package.
};

// The file must outlive the unit. False if it is a package that lacks the id, or is damaged; the
// unit then still has to be deinitialised.
bool split_unit_init(struct split_unit *unit, const struct elf_file *file, uint64_t id);
void split_unit_deinit(struct split_unit *unit); // Usable as a guard.
