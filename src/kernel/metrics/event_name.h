// An event's name in parts, so that a formula finds its events however they were spelt. Names are
// all that a file of counts has in common with a formula.
#pragma once

#include "base/memory.h"

// A part that is absent is empty.
struct event_name {
	char *pmu; // Also empty for "cpu", which stands for every kind of core.
	char *event; // In lower case; of a generic event's spellings, the same for all.
	char *modifiers;
};

struct event_name event_name_split(const char *text);
void event_name_deinit(struct event_name *name); // Usable as a guard.

// Whether a counter is the event that a formula wants. Where that names no PMU or no modifiers, the
// counter may also have `pmu`, and has `modifiers`.
bool event_name_fits(const struct event_name *counter, const struct event_name *wanted,
		     const char *pmu, const char *modifiers);
