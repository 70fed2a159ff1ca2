// What the first stage is fed from. It puts the queue's entries in time order, decodes them, and
// counts what the kernel says it lost or throttled.
#pragma once

#include "capture/bpf/tracer.h"
#include "capture/stages/stage.h"
#include "capture/transport/queue.h"

struct feed;

// What a FROM_SUPERVISOR entry holds.
struct supervisor_entry {
	uint64_t time_ns;
	uint64_t type; // One of those in stage.h.
};

// `tracer` may be NULL. With `drop_overlap`, a thread that has an event twice is sampled by one.
struct feed *feed_create(struct queue *queue, struct recording *recording, struct tracer *tracer,
			 bool drop_overlap);
void feed_destroy(struct feed *feed); // Accepts NULL.

// Samples always have their CPU. Rounds have their time, and the last is followed by RECORD_END.
struct error *feed_next(struct feed *feed, struct stage_item *out);

struct feed_totals {
	uint64_t lost_samples, lost_side_records, throttled_ns;
};
const struct feed_totals *feed_totals(const struct feed *feed);
