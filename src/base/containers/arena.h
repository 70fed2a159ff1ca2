// Many small allocations that are freed together, and never move. A zeroed arena is empty.
#pragma once

#include "base/memory.h"

struct arena {
	struct arena_block *blocks;
	char *next;
	size_t left;
};

NEVER_NULL void *arena_alloc(struct arena *arena, size_t size); // Zeroed, and aligned to 8 bytes.
NEVER_NULL char *arena_string(struct arena *arena, const char *text, size_t length); // Adds a NUL.
void arena_deinit(struct arena *arena); // Usable as a guard.
