// One step of a live source. Stages form a chain: each is given decoded items in time order, and
// passes on, drops, delays or adds items as its job requires.
#pragma once

#include "format/records/sample_fields.h"
#include "format/records/side_records.h"

// Items that only stages see.
enum {
	// From its time on the target's waits do not count, as it is held or the capture is paused;
	// or they count again.
	RECORD_TIME_STOPS = RECORD_PRIVATE,
	RECORD_TIME_RUNS,
	RECORD_SWEEP, // Waits that are open at its time are to be reported.
	RECORD_DRAINED, // Nothing older will follow. These come more often than rounds.
	RECORD_MAPPINGS_LOST, // Side records were lost, at about its time or a little later.
};

struct stage_item {
	struct record record;
	union {
		// Of a SAMPLE, whose body need not be in perf's layout.
		struct sample_fields fields;
		struct side_record side;
	};
};

// Embed it, and use CONTAINER_OF.
struct stage {
	// The stage may change the item, and must hold it to keep it. RECORD_END comes last.
	void (*put)(struct stage *stage, struct stage_item *item);
	void (*destroy)(struct stage *stage);
	struct stage *next;
};

static inline void stage_pass(struct stage *stage, struct stage_item *item)
{
	stage->next->put(stage->next, item);
}

static inline void stages_destroy(struct stage *first) // Accepts NULL.
{
	for (struct stage *next; first; first = next) {
		next = first->next;
		first->destroy(first);
	}
}

static inline void item_hold(const struct stage_item *item)
{
	chunk_hold(item->record.chunk);
	if (item->record.type == PERF_RECORD_SAMPLE)
		chunk_hold(item->fields.wait.waker_chunk);
}

static inline void item_drop(const struct stage_item *item)
{
	chunk_drop(item->record.chunk);
	if (item->record.type == PERF_RECORD_SAMPLE)
		chunk_drop(item->fields.wait.waker_chunk);
}
