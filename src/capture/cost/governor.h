// Adds up what a capture costs, and slows the sampling where the settings bound that.
#pragma once

#include "capture/cost/slowdown.h"
#include "capture/transport/event_set.h"

struct governor {
	const struct capture_plan *plan;
	struct tracer *tracer; // Or NULL.
	struct event_set *events;
	uint64_t start_ns, start_cpu_ns;
	uint64_t interrupt_ns; // The least of its timings so far.
	unsigned timings;
	uint32_t factor, cost_factor; // By which the rate is lowered: in all, and for the limit.
	struct spending spent; // As of the last step.
	struct capture_cost cost;
};

// Call it just before the events are enabled.
void governor_init(struct governor *governor, const struct transport *transport,
		   struct event_set *events);
// Brings `cost` up to date, and takes a step if one is due.
void governor_update(struct governor *governor, const struct tracer_counts *counts);
