// The threads that empty the rings into the queue. They copy records, and cut stacks when the queue
// is short of room: any other work here would be paid for in lost samples.
#pragma once

#include <stdatomic.h>

#include "capture/transport/priority.h"
#include "capture/transport/queue.h"
#include "capture/transport/transport.h"

// All of it must outlive the readers.
struct reader_settings {
	struct transport *transport;
	struct queue *queue; // The readers take its first lanes.
	struct priority *priority; // The first reader raises it while the pipeline is behind.
	const struct recording *recording; // For the layout of samples.
	_Atomic int interval_ms; // The longest time between two drains.
	atomic_uint eager_drains; // The first so many are a millisecond apart, until
				  // readers_limit_interval.
};

struct readers;

unsigned readers_needed(size_t cpu_count);
struct error *readers_start(const struct reader_settings *settings, struct readers **out);
void readers_limit_interval(struct readers *readers, int interval_ms); // From their next drain on.
// Drains the rings a last time, and ends the threads.
void readers_stop(struct readers *readers);
void readers_destroy(struct readers *readers); // Stops them first. Accepts NULL.

struct dropped {
	uint64_t samples, side_records; // For want of room in the queue.
	bool ring_was_full; // So the kernel may have dropped some too.
};
struct dropped readers_dropped(const struct readers *readers);
