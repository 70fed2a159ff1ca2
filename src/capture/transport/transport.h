// Gets from the kernel what a plan calls for, except its events: cgroups, the tracer and the rings.
// Each refusal becomes a fact about the host, and the plan is made again.
#pragma once

#include "capture/bpf/tracer.h"
#include "capture/plan/plan.h"
#include "capture/transport/rings.h"

struct open_cgroup {
	int fd;
	uint64_t id;
};

struct transport {
	struct host_facts host;
	struct capture_plan plan;
	VECTOR(struct open_cgroup) cgroups; // Each once.
	struct tracer *tracer; // Or NULL.
	ring_vector rings;
};

// An event that this machine lacks is changed to its fallback. `events` and `settings` must outlive
// the transport, which must not move. Call transport_close after a failure too.
struct error *transport_open(struct transport *transport, const struct capture_settings *settings,
			     event_vector *events, int32_t command_pid, struct notes *notes);
void transport_close(struct transport *transport);

// Appends the processes that have a thread in the target now. A command is not among them.
void transport_list_processes(const struct transport *transport, u32_vector *pids);
