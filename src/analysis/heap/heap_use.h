// Who holds memory, who asks for it, and whose share only grows.
#pragma once

#include "analysis/answer/own_code.h"

// The user's own function that blocks are charged to.
struct heap_site {
	uint32_t function; // 0 if the stack has none.
	uint32_t wrapper; // An allocating function of the program's that it called, or 0.
	uint64_t allocated, at_peak, kept; // In bytes.
};

// A site's blocks in one process.
struct heap_growth {
	const struct heap_site *site; // NULL if none only grows.
	uint32_t process;
	uint64_t bytes, time_ns; // How much it grew by, and in how long.
	bool is_kept; // Else it was given back just before the end.
};

struct heap_use {
	VECTOR(struct heap_site) sites; // Those that hold most at the peak come first.
	struct heap_site total;
	uint64_t peak_ns;
	double peak_variance;
	const struct heap_site *busiest; // It allocates most. NULL if there are no sites.
	bool judges_growth; // Some process allocated for long enough to tell.
	struct heap_growth growth; // The largest.
};

// The profile must have stacks and its timeline.
void heap_use_find(const struct own_code *code, struct heap_use *out);
void heap_use_deinit(struct heap_use *use); // Usable as a guard.
