// Names and lines of CPython's code objects.
#pragma once

#include "base/containers/arena.h"
#include "runtime/python/layout.h"
#include "runtime/runtime.h"

// What has been read of one process. A zeroed one is empty.
struct python_codes {
	struct id_map codes; // By address and identity.
	struct id_map places; // By those and a position: a function's number, and a line below it.
	struct arena arena;
	size_t arena_bytes;
};

struct python_place {
	uint32_t function; // UNKNOWN_FUNCTION if the code cannot be read.
	uint32_t line;
	bool is_internal; // The interpreter's own, and in no traceback.
};

void python_codes_deinit(struct python_codes *codes);
struct python_place python_codes_find(struct python_codes *codes, struct runtime_process *process,
				      const struct raw_frame *frame);

// The line of a byte offset in the bytecode, by the table of that minor version; 0 if it has none.
uint32_t python_line_at(unsigned minor, struct cursor table, uint32_t first_line, int64_t offset);
// Appends the name by which a file is imported: "json.decoder". Returns whether it is part of
// Python or of an installed package. Other packages are known by an __init__.py under `root`, if
// given.
bool python_module_name(const char *root, const char *path, struct buffer *out);
