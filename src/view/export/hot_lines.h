// The source lines that a page shows: those where its hottest functions spent time, and a few
// around them.
//
// A page gets shared, and the paths in a binary are whatever its maker chose. So beyond the rules
// of source_files.h, only files that are named like source code are read, and never whole.
#pragma once

#include "binary/dwarf/source_files.h"
#include "profile/profile.h"

struct hot_line {
	uint32_t file; // In `files`.
	uint32_t number;
	const char *text; // Printable. NULL if it was not read.
	bool outdated; // The file is newer than the binary.
};

// A zeroed one is empty.
struct hot_lines {
	VECTOR(struct hot_line) lines;
	struct string_table files; // Printable.
	struct id_map by_place;
	struct arena texts;
};

// Without `source`, only the numbers of the lines are kept.
void hot_lines_add(struct hot_lines *hot, const struct profile *profile,
		   const struct source_settings *source);
void hot_lines_deinit(struct hot_lines *hot);

// The line's position in `lines` plus one; 0 if it is not hot. `file` is printable, or NULL.
uint32_t hot_lines_find(const struct hot_lines *hot, const char *file, uint32_t number);
