// What a program's file tells of whether a preloaded library will see its allocations.
#pragma once

#include <stdbool.h>

struct allocator_verdict {
	// Why it will not, as the rest of a sentence that begins with the program; or NULL.
	const char *obstacle;
	bool pools_objects; // It is CPython, which cuts small objects from mappings of its own.
};

// A script, or a file that cannot be read, has no obstacle.
struct allocator_verdict allocator_judge(const char *path);
