// A bar on standard error for work that turns out to take long.
#pragma once

#include "base/memory.h"

// A zeroed one never shows.
struct progress_bar {
	const char *label;
	uint64_t due_ns; // When it may next be drawn.
	bool drawn;
};

// It shows only on a terminal, and only after half a second.
void progress_bar_start(struct progress_bar *bar, const char *label);
void progress_bar_update(void *bar, double fraction); // A negative fraction is unknown.
void progress_bar_end(struct progress_bar *bar);
