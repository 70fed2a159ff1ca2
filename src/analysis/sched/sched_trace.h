// The scheduler's tracepoints, as events on threads. Each view of `sched` handles these.
#pragma once

#include "base/containers/arena.h"
#include "base/notes.h"
#include "stream/sink.h"

enum { MAX_SCHED_CPUS = 1 << 13 }; // The kernel's own limit.
enum { RECENT_THREADS = 1 << 10 };

// It lasts as long as its trace. A thread id that is used again gets another.
struct sched_thread {
	uint32_t index; // In the trace's `threads`.
	int32_t tid; // 0 for the idle task, which stands for that of every CPU.
	int32_t pid, parent_pid; // -1 if not known.
	char comm[COMM_SIZE];
	uint32_t renames; // By COMM records, so far.
	bool named; // By a record. Otherwise `comm` is the last that a switch gave.
	bool exiting; // Its exit record has come, which is before its last switch.
	bool dead; // It has left its CPU for the last time.
};

enum sched_event_kind { ON_NOTHING, ON_SWITCH, ON_WAKEUP, ON_MIGRATION, ON_RUNTIME };

enum { STATE_RUNNABLE = 'R', STATE_UNINTERRUPTIBLE = 'D' };

struct sched_event {
	enum sched_event_kind kind;
	uint32_t cpu; // Below MAX_SCHED_CPUS.
	uint64_t time_ns;
	const struct sched_thread *thread; // That left the CPU, was woken, was moved or has run.
	// For a switch, the thread that gets the CPU; for a wakeup or a migration, the one that had
	// it then.
	const struct sched_thread *other;
	char state; // In which a switch left `thread`, by the kernel's letter.
	uint64_t runtime_ns; // Since the thread's last such event.
	const struct sample *sample;
	const struct sched_layout *layout; // Private.
};

// What few views need, and is read on request.
struct sched_details {
	int32_t priority; // Of a switch's `thread`, as the kernel counts: 120 is nice 0.
	char next_comm[COMM_SIZE]; // A switch's `other`, as the kernel called it.
	uint32_t from_cpu, to_cpu; // Of a migration.
};

struct sched_details sched_event_details(const struct sched_event *event);

// Embed it in an analysis, and run a pipeline into `sink`. It must not be moved.
struct sched_trace {
	struct sink sink;
	void (*handle)(struct sched_trace *trace, const struct sched_event *event);
	VECTOR(struct sched_thread *) threads;
	bool has_wakeups, has_runtimes; // Among the recording's events.
	uint32_t cpu_count; // One above the highest CPU that has switched.
	uint64_t switches;
	uint64_t gaps; // Switches from a thread that the switch before had not put on that CPU.

	// Private.
	VECTOR(struct sched_layout) layouts; // By event.
	struct id_map threads_by_tid;
	struct sched_thread *recent[RECENT_THREADS]; // By the low bits of the id; saves hashing.
	const struct sched_thread **running; // By CPU.
	bool ids_differ; // The records' ids are those of a pid namespace, the tracepoints' never.
	struct arena arena;
};

// Fails unless the recording has sched_switch.
struct error *sched_trace_init(struct sched_trace *trace, const struct recording *recording,
			       void (*handle)(struct sched_trace *, const struct sched_event *));
void sched_trace_deinit(struct sched_trace *trace); // Accepts a zeroed one.

// Adds a note for each thing that the recording lacked, and what that means for times.
void sched_trace_warn(const struct sched_trace *trace, struct notes *notes);

// For an analysis's vector with an item for each thread or CPU: the item, zeroed if it is new.
#define sched_slot(slots, index)                  \
	({                                        \
		while ((slots)->count <= (index)) \
			vector_add(slots);        \
		&(slots)->items[index];           \
	})
