// Decides when a recording ends a part, or a flight recorder saves one.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

// Set the first group of fields, and zero the rest.
struct triggers {
	uint64_t bytes, time_ns; // A part is due at this size, or after this long. 0: never.
	volatile sig_atomic_t *requested; // Set by a signal handler and cleared here; or NULL.
	uint64_t slower_than_ns; // A call of --span that takes longer is a trigger, unless it is 0.
	// Triggers that follow each other within this time are a storm. 0: storms are not limited.
	uint64_t storm_gap_ns;

	bool fired;
	uint64_t began_ns; // Of the present part.
	uint64_t last_trigger_ns, holdoff_ns, holdoff_ends_ns, next_signal_ns;
	uint64_t ignored; // Triggers that came during a holdoff.
};

// Takes in an event or a slow call, and returns whether a part becomes due by it. In a storm each
// part doubles the time for which further triggers are ignored.
bool triggers_fire(struct triggers *triggers, uint64_t time_ns);
// Ask at each round. After it has returned true, the next part is taken to begin.
bool triggers_take_due(struct triggers *triggers, uint64_t time_ns, uint64_t part_bytes);
