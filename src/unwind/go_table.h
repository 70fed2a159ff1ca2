// The function table that Go's runtime keeps for its own tracebacks, which stripping leaves in
// place. For each address it has the function, its frame's size, the line and the inlined calls.
#pragma once

#include "unwind/cfi.h"

// The releases that changed the layout. Inlined calls are read from 1.18 on.
enum go_layout { GO_1_2, GO_1_16, GO_1_18, GO_1_20 };

// A zeroed one is empty. It points into the file's bytes, which are not trusted.
struct go_table {
	enum go_layout layout;
	uint8_t instruction_size;
	uint64_t function_count;
	struct cursor names, units, files, values, index, records;
	// The table counts from these two, which are found elsewhere in the file.
	uint64_t text;
	struct cursor function_data;
};

struct go_function {
	uint64_t start, size; // ELF addresses.
	uint32_t name; // An offset in `names`.
	uint32_t start_line; // 0 before Go 1.20.
	bool writes_sp; // Other than by a constant, so its frame's size does not lead to its
			// caller.
	uint32_t frame_sizes, files, lines, inlined_indexes; // Offsets in `values`, or 0.
	uint32_t unit;
	uint32_t inlined_calls; // An offset in `function_data`.
};

// The source of an address: a line of the function, or of one that was inlined into it.
struct go_position {
	const char *function, *file; // NULL if the table is damaged.
	uint32_t line, start_line;
	uint64_t call; // If inlined: an address whose position is that of the call. Otherwise 0.
};

// False if the bytes do not start with a table for a 64-bit, little-endian processor.
bool go_table_init(struct go_table *table, const struct unwind_bytes *bytes);
// Where a function starts; for `function_count`, where the last one ends.
uint64_t go_table_start(const struct go_table *table, uint64_t index);
bool go_table_function(const struct go_table *table, uint64_t index, struct go_function *out);
bool go_table_find(const struct go_table *table, uint64_t elf_vaddr, struct go_function *out);
const char *go_table_name(const struct go_table *table, uint32_t offset); // Or NULL.

// How far the function has lowered the stack pointer at an address; negative if that is not known.
int32_t go_frame_size(const struct go_table *table, const struct go_function *function,
		      uint64_t elf_vaddr);
// Without `with_line`, the file and the line are left out. False if the table is damaged.
bool go_find_position(const struct go_table *table, const struct go_function *function,
		      uint64_t elf_vaddr, bool with_line, struct go_position *out);
// Whether the function's first inlined call is well-formed, which tests `function_data`.
bool go_has_sound_calls(const struct go_table *table, const struct go_function *function);
