// What the stages of a live source pass to each other.
#pragma once

#include "format/records/sample_fields.h"
#include "format/records/side_records.h"

enum {
	// From its time on the target's waits do not count, as it is held or the capture is paused;
	// or they count again.
	RECORD_TIME_STOPS = RECORD_PRIVATE,
	RECORD_TIME_RUNS,
	RECORD_SWEEP, // Waits that are open at its time are to be reported.
};

struct item {
	struct record record;
	union {
		struct sample_fields
			fields; // Of a SAMPLE, whose body need not be in perf's layout.
		struct side_record side;
	};
};

// An item is valid until its stage is asked for the next, unless it is held.
static inline void item_hold(const struct item *item)
{
	chunk_hold(item->record.chunk);
	if (item->record.type == PERF_RECORD_SAMPLE)
		chunk_hold(item->fields.wait.waker_chunk);
}

static inline void item_drop(const struct item *item)
{
	chunk_drop(item->record.chunk);
	if (item->record.type == PERF_RECORD_SAMPLE)
		chunk_drop(item->fields.wait.waker_chunk);
}
