// A profile's samples as intervals of time, sorted out by thread. A thread keeps its timeline when
// it is renamed.
#pragma once

#include "analysis/answer/overheads.h"

// Time that a thread spent in one state. A wait that was first blocked and then runnable is two.
struct interval {
	// A running sample, or a sum of short waits, has no extent: it starts where it ends.
	uint64_t start_ns, end_ns;
	uint64_t time_ns; // What it stands for.
	uint32_t entry;
	uint8_t reason; // enum wait_reason; WAIT_NONE while running.
};
typedef VECTOR(struct interval) interval_vector;

struct timeline {
	const struct profile_thread *thread;
	// Its last name. Threads whose names differ only in a number share one, as "worker-*".
	// Equal names have equal pointers.
	const char *name;
	interval_vector intervals; // By their ends.
	uint64_t time_ns; // Of all intervals.
	uint64_t running_ns, runnable_ns, unfinished_ns; // Parts of that.
};

struct timelines {
	const struct profile *profile;
	VECTOR(struct timeline) all; // By track. The first is empty, and stands for "none".
	// Timelines by profile id; a process has its main thread's.
	uint32_t *of_thread, *of_process;
	struct id_map of_tid;
	struct string_table names;
	uint8_t *overheads; // By stack. Time in tracing hooks is on no timeline.
	uint64_t wall_ns;
};

// The profile must have been read with its timeline.
void timelines_init(struct timelines *timelines, const struct profile *profile);
void timelines_deinit(struct timelines *timelines); // Usable as a guard.

static inline bool reason_is_blocked(enum wait_reason reason)
{
	return reason != WAIT_NONE && reason != WAIT_CPU;
}

static inline bool interval_is_summed(const struct interval *interval)
{
	return interval->reason != WAIT_NONE && interval->start_ns == interval->end_ns;
}

static inline const struct profile_entry *interval_entry(const struct timelines *timelines,
							 const struct interval *interval)
{
	return &timelines->profile->entries.items[interval->entry];
}

static inline enum overhead interval_overhead(const struct timelines *timelines,
					      const struct interval *interval)
{
	return timelines->overheads[interval_entry(timelines, interval)->stack];
}

// The id of the timeline that an interval is on.
static inline uint32_t interval_timeline(const struct timelines *timelines,
					 const struct interval *interval)
{
	return timelines->of_thread[interval_entry(timelines, interval)->thread];
}

// That of the target's thread that ended a blocked interval, or 0.
uint32_t interval_waker(const struct timelines *timelines, const struct interval *interval);
// How many of a timeline's intervals end before `time_ns`.
size_t timeline_count_before(const struct timeline *timeline, uint64_t time_ns);
// Whether a thread did next to nothing after `time_ns`, as one that was exiting then.
bool timeline_ends_by(const struct timeline *timeline, uint64_t time_ns);
