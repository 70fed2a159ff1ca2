// The open counters of one run of `stat`.
#pragma once

#include "capture/target/target.h"
#include "format/stat/count_table.h"
#include "kernel/events/event.h"

struct counter_settings {
	event_vector *events; // Opening may change them.
	const string_vector *cgroups; // Empty, or one for each event; "" stands for none.
	const struct target *target;
	bool no_inherit;
	bool every_thread; // Count each thread of the machine, in place of each CPU.
	bool with_formats; // Give tracepoints their formats.
	bool with_topology; // Describe every CPU, with its caches and its cluster.
	bool verbose; // Say why an event is not supported.
};

struct counters;

// Opens them switched off. Without a target they count `command_pid`, and with `at_exec` they start
// when that executes.
struct error *counters_open(const struct counter_settings *settings, int32_t command_pid,
			    bool at_exec, struct notes *notes, struct counters **out);
void counters_destroy(struct counters *counters);
DEFINE_RELEASE(counters)

// Switches them all, but for those that start at exec and have never been switched off.
void counters_enable(struct counters *counters, bool enable);
// Reads them. `round` gives the times that are not the kernel's to count.
const struct count_table *counters_read(struct counters *counters, const struct count_round *round);
