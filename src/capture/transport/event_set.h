// The open events of a capture.
#pragma once

#include "capture/transport/transport.h"

struct event_set;

// Opens what the plan calls for, marks the target for the tracer, and lists the events in
// `recording`. Nothing is sampled yet, unless the plan's command is to start that by its exec.
struct error *event_set_open(const struct transport *transport, struct recording *recording,
			     struct notes *notes, struct event_set **out);
void event_set_destroy(struct event_set *set); // Accepts NULL.

void event_set_enable(struct event_set *set, bool enabled); // Side records are not affected.
void event_set_stop(struct event_set *set); // They end too.
void event_set_change_period(struct event_set *set, uint64_t period); // Of the first event.

// Whether some threads may have two copies of each event: their own, and one that they inherited
// because they started while the set was being opened.
bool event_set_may_overlap(const struct event_set *set);

struct event_totals {
	uint64_t lost_samples, lost_side_records; // 0 where the kernel does not count them.
	uint64_t cpu_ns; // Of the target, while enabled; 0 unless events are per task or cgroup.
};
// This reads every descriptor.
struct event_totals event_set_read(const struct event_set *set);

// For -s: what was counted in a thread and in those that it started.
struct thread_count {
	struct thread_id thread;
	int32_t cpu;
	struct thread_reading {
		uint64_t value, enabled_ns, running_ns, id;
	} reading;
};
typedef VECTOR(struct thread_count) thread_count_vector;
void event_set_read_threads(const struct event_set *set, thread_count_vector *counts);
