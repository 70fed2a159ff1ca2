// Decides how each event is captured, from what was asked and what this user may do.
#pragma once

#include "capture/bpf/tracer.h"
#include "capture/settings.h"
#include "capture/stages/thinner.h"
#include "capture/transport/clock.h"
#include "capture/transport/rings.h"

// How an event's samples reach the recorder.
enum route {
	ROUTE_RING, // The kernel writes them to a ring.
	ROUTE_FILTER, // The same, for those that the tracer lets pass.
	ROUTE_TRACER, // The tracer writes them, with the live part of the stack.
};

struct planned_event {
	struct event *event; // Its attr is complete, but for what the route makes needless.
	struct stack_settings stacks;
	uint64_t rate_hz; // As asked; 0 for a fixed period.
	bool per_cpu; // Else it is opened for each thread too.
	uint64_t cgroup_id; // The only one of the plan's that it samples, or 0.
	enum route route;
	// An event that starts afresh in each thread misses short threads, or bursts in them. So it
	// is opened faster than was asked, and thinned.
	struct thinning thinning;
};

struct planned_cgroup {
	int fd;
	uint64_t id;
};

struct plan {
	const struct capture_settings *settings;
	int32_t command_pid; // If the target is a command that has yet to exec; else 0.
	struct stamp_clock clock;
	u32_vector cpus; // All that are online.
	VECTOR(struct planned_cgroup) cgroups; // Each once.
	VECTOR(struct planned_event) events;
	struct tracer *tracer; // Or NULL.
	ring_vector rings;
	uint64_t queue_bytes;
	bool waits_from_switches;
	enum capture_method method;
	uint32_t gaps;
};

// Makes the rings, and the tracer if there is a use for it; opens no event for good. `events` and
// `settings` must outlive the plan. Call plan_deinit after a failure too.
struct error *plan_init(struct plan *plan, const struct capture_settings *settings,
			event_vector *events, int32_t command_pid, struct notes *notes);
void plan_deinit(struct plan *plan);

bool plan_samples_cpu(const struct plan *plan, uint32_t cpu);
uint64_t plan_wait_threshold_ns(const struct plan *plan);
