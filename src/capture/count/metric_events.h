// The running machine as a source of metrics, and the events that it counts for them.
#pragma once

#include "base/containers/string_table.h"
#include "capture/target/target.h"
#include "kernel/events/event_catalog.h"
#include "kernel/metrics/metric.h"

// A zeroed one is closed.
struct metric_machine {
	struct metric_source source;
	struct event_catalog catalog;
	struct string_table names; // Of the events that were asked for.
	VECTOR(struct event_lookup) lookups; // By name.
};

// `events_file` may be NULL. The target must be settled.
struct error *metric_machine_open(struct metric_machine *machine, const char *events_file,
				  const struct target *target);
void metric_machine_close(struct metric_machine *machine); // Usable as a guard.

// What the metrics need, as a list for -e; the caller frees it. With `in_groups`, the events of one
// metric are on the hardware at the same moments wherever they are sure to fit.
char *metric_events_list(struct metric_machine *machine, const struct metric_set *set,
			 bool in_groups);
