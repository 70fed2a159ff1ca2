// Follows system calls with BPF. It writes them to the tracer's rings, with the tracer's stacks,
// and adds them up in maps of its own. It is paused whenever the tracer is.
#pragma once

#include "capture/bpf/tracer.h"
#include "capture/plan/plan.h"
#include "format/syscalls/call_data.h"

struct syscall_tracer;

// `recording` has the two events for calls.
struct error *syscall_tracer_create(const struct capture_plan *plan, struct tracer *tracer,
				    const struct recording *recording, struct syscall_tracer **out);
void syscall_tracer_destroy(struct syscall_tracer *calls); // Before the tracer. Accepts NULL.
DEFINE_RELEASE(syscall_tracer)

// Loads its programs and all walkers, and attaches none. The log gets what libbpf says.
struct error *syscall_tracer_check(struct tracer *tracer, struct buffer *log);

// Gives names to the descriptors among the details that BPF wrote, in place. Returns their new
// size.
size_t syscall_details_finish(uint8_t *details, size_t size);

enum call_sweep {
	SWEEP_UNDER_WAY, // Of threads that have been blocked since before the trace began.
	SWEEP_HELD, // Those that are slow enough to list, and would be when they return.
};
// Appends a struct swept_call and its data for each call that has not returned.
void syscall_tracer_sweep(struct syscall_tracer *calls, enum call_sweep which, struct buffer *out);

// Calls that have all of this in common.
struct call_group {
	const char *name;
	uint32_t errnum; // Or UNKNOWN_ERRNO, for any.
	bool is_unsorted; // There was no room to tell them apart by what follows.
	uint64_t key; // Tells apart threads that had the same id; or a cgroup's id.
	int32_t tid;
	const char *comm;
	uint64_t last_ns; // When the thread had that name.
	struct object object;
	struct call_totals totals;
};
enum { UNKNOWN_ERRNO = MAX_ERRNO + 1 };

// Once the capture has stopped. Several groups may be alike.
void syscall_tracer_read_totals(struct syscall_tracer *calls,
				void (*take)(void *context, const struct call_group *group),
				void *context);

// How often a call of any process may have gone unseen. The kernel skips a program on a CPU where
// that is preempted, or there was no memory for a thread.
uint64_t syscall_tracer_missed(const struct syscall_tracer *calls);
