// How many records there are of each type.
#pragma once

#include "format/records/side_records.h"

// A zeroed one is empty.
struct record_counts {
	uint64_t total, unknown;
	uint64_t by_type[RECORD_COMPRESSED2 + 1];
	VECTOR(struct event_counts) by_event;
};

void record_counts_deinit(struct record_counts *counts);
void record_counts_add(struct record_counts *counts, const struct record *record);
void record_counts_put(struct buffer *out, const struct record_counts *counts,
		       const struct recording *recording);
