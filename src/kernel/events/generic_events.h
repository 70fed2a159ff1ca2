// The events whose names are the same on every machine.
#pragma once

#include "kernel/events/event.h"

struct generic_event {
	const char *name, *alias; // The alias may be NULL.
	const char *description;
	uint64_t config;
	uint32_t type;
	enum event_origin origin;
};

extern const struct generic_event generic_events[]; // Ends in a zeroed row.

// Finds one of those, a cache event or a raw one ("r1a8"). Sets only the numbers of the last two.
bool generic_event_find(const char *name, struct generic_event *out);

// Appends the cache events that make sense, in their usual spelling.
void cache_events_list(string_vector *names);
