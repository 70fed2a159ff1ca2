// Counts a recording's health from its samples and records, as they are delivered.
#pragma once

#include "model/sample.h"
#include "stream/throttles.h"

// Zero it, and set `recording`.
struct tally {
	struct recording *recording;
	const struct event_desc *timing_event; // The one whose samples are added up as CPU time.
	uint64_t lost_in_rings, lost_by_events;
	struct throttles throttles;
};

void tally_deinit(struct tally *tally);
void tally_sample(struct tally *tally, const struct sample *sample);
void tally_record(struct tally *tally, const struct side_record *side);
