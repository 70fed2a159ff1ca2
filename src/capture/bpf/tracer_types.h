// What goes into the tracer and what comes out, for its users and its parts alike.
#pragma once

#include "base/buffer.h"
#include "format/records/sample_fields.h"
#include "format/records/side_records.h"

enum tracer_scope {
	TRACE_MARKED, // What tracer_mark names.
	TRACE_ALL,
	TRACE_CGROUPS, // The tasks in `cgroup_ids`, or below them.
};

struct tracer_settings {
	enum tracer_scope scope;
	bool inherit; // New threads and children of a marked task are marked too.
	// Inode numbers of folders in the hierarchy that has the perf_event controller.
	const uint64_t *cgroup_ids;
	size_t cgroup_count;
	const int *cpus; // Each gets a ring.
	size_t cpu_count;
	bool only_these_cpus; // Waits that end on any other CPU are left out.

	// Samples come through the tracer's rings, with whole stacks, and the perf event gets none.
	// Otherwise the tracer only filters, and the event's own ring gets the target's samples.
	bool stacks;
	bool heap; // tracer_attach_heap will be called.
	bool lists_calls; // Other programs will write system calls to the rings.
	bool kernel_stacks;
	bool command_lines;
	bool tells_cgroups; // Else the cgroup of every sample is 0.
	bool never_thin; // Every stack is copied, whatever that costs.
	uint64_t wait_threshold_ns; // 0 for no waits. They always come with stacks.
	bool paces_waits; // In a storm the threshold rises.
	// The samples of the one event, a clock, share out the scheduler's count of running time.
	bool scheduler_time;

	struct buffer *log; // Or NULL. Gets libbpf's warnings, and the verifier's log on a refusal.
};

static inline bool tracer_copies_stacks(const struct tracer_settings *settings)
{
	return settings->stacks || settings->heap || settings->wait_threshold_ns;
}

enum { TRACER_MAX_ENTRY = 8 << 20 };

// Finds room, aligned to 8, for one entry of *size bytes. To keep the entry without its user stack,
// it sets *size to `cut_size`, which is under 2 KB unless the entry has no stack to cut. To drop
// the entry, it returns NULL.
typedef void *tracer_room_fn(void *context, size_t *size, size_t cut_size);

enum { RECORD_TRACER = RECORD_PRIVATE + 0x100 };

struct traced {
	enum {
		TRACED_NOTHING, // A waker, which is kept for its wait.
		// `fields.id` is what tracer_attach was given. With `scheduler_time`,
		// `fields.wait.runqueue_ns` is time that was taken from the thread as it ran.
		TRACED_SAMPLE,
		TRACED_UNSAMPLED, // The period is running time that no sample got.
		TRACED_WAIT, // `fields.id` is 0.
		TRACED_COMMAND_LINE,
	} kind;
	// Pointers lead into the record. `fields.wait.waker_chunk` lasts until the next call,
	// unless the caller holds it.
	struct sample_fields fields;
	struct side_record side;
};
