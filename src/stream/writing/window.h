// A flight recorder's memory: the latest stretch of a recording, as about ten slices. Each slice is
// a part in a memory file, with the machine's state at its start and all the names that it needs.
// So the oldest can be dropped at any time, and what is left can be read alone.
#pragma once

#include "stream/writing/part.h"

struct window_limits {
	uint64_t time_ns, bytes;
};

struct window;

// `live` and `notes` must outlive the window. Each slice is made with `settings`.
struct window *window_create(struct recording *live, const struct part_settings *settings,
			     struct window_limits limits, struct notes *notes);
void window_destroy(struct window *window); // Accepts NULL.

// The caller fills *out, finishes it, and destroys it. For the first slice `machine` is NULL.
struct error *window_begin_slice(struct window *window, const struct machine *machine,
				 uint64_t time_ns, struct part **out);
// Call it at each round, with the newest slice. It drops those that are past the limits, and
// returns whether the newest is full.
bool window_advance(struct window *window, const struct part *newest, uint64_t time_ns);

// The recorder's totals at the window's start.
const struct capture_health *window_health_before(const struct window *window);
// Copies the slices, which must all be finished. They stay in the window.
struct error *window_copy(const struct window *window, struct part *part);
