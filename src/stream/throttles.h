// Adds up the time for which the kernel stopped events that sampled too fast.
#pragma once

#include "format/records/side_records.h"

// A zeroed one is empty.
struct throttles {
	uint64_t total_ns;
	struct id_map since_ns; // Of those that still last, by stream id.
};

// Takes in THROTTLE and UNTHROTTLE records, and ignores others.
void throttles_add(struct throttles *throttles, const struct side_record *side);
void throttles_deinit(struct throttles *throttles);
