// The value that each sort key has for a sample, in perf's words.
#pragma once

#include "analysis/table/table.h"

// A spot in the code.
struct cell_place {
	uint32_t function;
	uint32_t line;
	const char *file;
	uint64_t offset; // Stands in for a line that is not known.
};

// The function that holds a frame's code, with the line of the code itself.
struct cell_place cell_place_of_frame(const struct profile *profile, uint32_t frame);

// Both append the text of a cell, and return the number that it sorts by or 0.
int64_t cell_put_place(struct buffer *out, const struct table *table, enum sort_key key,
		       const struct cell_place *place);
// For all other keys. `parent` is the function for KEY_PARENT, or 0.
int64_t cell_put_circumstance(struct buffer *out, const struct table *table, enum sort_key key,
			      const struct profile_entry *entry, uint32_t parent);

const char *cell_binary_name(const struct profile_function *function);
