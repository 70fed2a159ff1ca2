// The stage that makes waits without BPF. Their lengths come from context-switch records, and are
// exact. A wait has a stack and a reason only if the thread could be polled while it lasted.
#pragma once

#include "capture/plan/plan.h"
#include "capture/stages/stage.h"
#include "capture/target/blocked_thread_poller.h"

struct switch_waits_settings {
	const struct capture_plan *plan;
	const struct event_desc *event; // The one that the samples belong to.
	// blocked_thread_poll and stamp_now_ns, except in a test.
	bool (*poll)(struct thread_id thread, struct blocked_thread *out);
	uint64_t (*now_ns)(struct stamp_clock clock);
};

// `blocked` are the target's threads that are blocked as the capture starts.
struct stage *switch_waits_create(const struct switch_waits_settings *settings,
				  const thread_vector *blocked, struct stage *next);
