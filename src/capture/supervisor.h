// The thread that decides when a capture pauses, holds its target and ends. It does so on time even
// while the pipeline is far behind, or stuck in a write.
#pragma once

#include "capture/event_loop.h"
#include "capture/spans/span_timer.h"
#include "capture/target/target_pauser.h"
#include "capture/transport/event_set.h"
#include "capture/transport/readers.h"

enum end_cause {
	END_NOT_YET,
	END_TARGET_EXITED, // Or the command that was timing it.
	END_SIGNAL,
	END_ASKED, // By the duration, by --control or by supervisor_stop.
};

struct capture_end {
	enum end_cause cause;
	struct caught_signal signal;
};

// All of it must outlive the supervisor, and is the supervisor's alone until it has stopped.
struct supervised {
	const struct transport *transport;
	struct event_set *events;
	struct readers *readers;
	struct queue *queue;
	unsigned lane; // Its own, for the records of stage.h.
	struct span_timer *span_timer; // Or NULL.
	struct target_pauser *pauser; // Or NULL.
	struct workload *workload; // Or NULL.
	struct signals *signals;
	struct control *control;
	struct notes *notes;
};

struct supervisor;

// Enables the events and starts the workload. When the capture ends, the queue is closed.
struct error *supervisor_start(const struct supervised *parts, struct supervisor **out);
// Ends the capture unless it has ended, and waits for that. Not from two threads.
struct capture_end supervisor_stop(struct supervisor *supervisor);
void supervisor_destroy(struct supervisor *supervisor); // Stops it first. Accepts NULL.

// Has the waits that are open reported, and returns a time by which they will have been, unless
// their stacks come to many megabytes.
uint64_t supervisor_sweep(struct supervisor *supervisor);

struct supervisor_totals {
	uint64_t duration_ns, paused_ns, held_ns;
	// These may be a second old until the end.
	uint64_t metered_cpu_ns; // See cpu_meter.h; 0 where its clocks count more than the target.
	struct event_totals events;
	struct tracer_counts tracer;
	struct capture_cost cost;
};
struct supervisor_totals supervisor_totals(struct supervisor *supervisor);
