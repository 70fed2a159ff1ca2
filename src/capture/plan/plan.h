// How each event is to be captured, and the facts that this depends on.
#pragma once

#include "capture/settings.h"
#include "capture/transport/clock.h"
#include "format/health.h"
#include "kernel/events/event.h"

enum bpf_support { BPF_TAKES_ALL, BPF_TAKES_NO_WAITS, BPF_TAKES_NOTHING };

// What was probed. The last two can only be learnt by trying, and zero stands for the best case.
struct host_facts {
	struct stamp_clock clock;
	u32_vector cpus; // All that are online.
	u64_vector cgroup_ids; // One for each of the target's cgroups.
	bool kernel_side, cpu_wide, mmap_build_ids; // As kernel/system/features.h has them.
	bool lacks_lbr;
	bool has_watchpoints, has_page_sizes; // Probed only for --heap.
	uint64_t max_rate_hz, cycles_per_second;
	enum bpf_support bpf;
	size_t ring_bytes; // What locked memory allowed each CPU.
};

// How an event's samples reach the recorder.
enum route {
	ROUTE_RING, // The kernel writes them to a ring.
	ROUTE_FILTER, // The same, for those that the tracer lets pass.
	ROUTE_TRACER, // The tracer writes them, with the live part of the stack.
	ROUTE_HEAP, // Page faults for --heap, which have a program of their own in the tracer.
	ROUTE_SYSCALLS, // The event is never opened: the programs for system calls stand in for it.
};

// How --heap learns of memory. capture/heap/abi.h explains the first two.
enum heap_method { HEAP_FAULTS, HEAP_WATCHPOINTS, HEAP_RESIDENT };

// An event that starts afresh in each thread misses short threads, or bursts in them. So it is
// opened faster than was asked, and thinned.
struct thinning {
	uint32_t keep_one_in; // For a clock, whose samples weigh alike; or 0.
	uint64_t slot_ns; // For a counted event: each CPU keeps one sample in this time; or 0.
};

struct planned_event {
	// It borrows the strings of the event that was asked for. Its attr is complete, but for
	// what the route makes needless.
	struct event event;
	struct stack_settings stacks;
	uint64_t rate_hz; // As asked; 0 for a fixed period.
	bool per_cpu; // Else it is opened for each thread too.
	uint64_t cgroup_id; // The only one of the target's that it samples, or 0.
	enum route route;
	struct thinning thinning;
	bool is_for_heap, never_pauses;
};

struct capture_plan {
	// The caller sets these three, and they must outlive the plan.
	const struct capture_settings *settings;
	const struct host_facts *host;
	int32_t command_pid; // If the target is a command that has yet to exec; else 0.

	VECTOR(struct planned_event) events;
	bool uses_tracer, waits_from_switches;
	bool scheduler_time; // As the settings ask, where it can be had.
	size_t ring_bytes; // For each CPU's samples.
	uint64_t queue_bytes;
	enum capture_method method;
	enum heap_method heap_method;
	uint32_t gaps;
};

static inline bool plan_has_route(const struct capture_plan *plan, enum route route)
{
	vector_for_each(planned, &plan->events)
		if (planned->route == route)
			return true;
	return false;
}

// The one event beside those of --heap, if it is a clock on each CPU whose samples the tracer
// weighs; else NULL.
static inline const struct planned_event *plan_traced_clock(const struct capture_plan *plan)
{
	const struct planned_event *first = plan->events.items;
	for (size_t i = 1; i < plan->events.count; i++)
		if (!plan->events.items[i].is_for_heap)
			return NULL;
	bool is_clock = first->rate_hz && event_counts_time(&first->event);
	return is_clock && first->per_cpu && first->route == ROUTE_TRACER ? first : NULL;
}

// Whether BPF takes the stacks of system calls.
static inline bool plan_walks_syscalls(const struct capture_plan *plan)
{
	return plan_has_route(plan, ROUTE_SYSCALLS) && plan->settings->stacks.method != STACKS_NONE;
}

static inline bool plan_samples_cpu(const struct capture_plan *plan, uint32_t cpu)
{
	const u32_vector *chosen = &plan->settings->target.cpus;
	vector_for_each(candidate, chosen)
		if (*candidate == cpu)
			return true;
	return !chosen->count;
}

static inline uint64_t plan_wait_threshold_ns(const struct capture_plan *plan)
{
	return plan->settings->wait_threshold_ns ?: NS_PER_MS;
}
