// What a profile needs while it grows. Private to the files that implement profile/profile.h.
#pragma once

#include "profile/profile.h"

// One frame of the stack that was added last.
struct recent_frame {
	struct frame frame;
	uint32_t stack; // That ends in it.
};

struct process_life {
	uint32_t serial;
	uint64_t fork_ns, exit_ns; // 0 unless seen.
};

// Sums that do not decay.
struct event_tally {
	uint64_t count, period;
};

struct profile_builder {
	struct sink sink;
	struct profile *profile;
	VECTOR(struct event_tally) tallies; // By event.

	struct hash_index frames, stacks, threads, entries, functions;
	struct string_table strings;
	struct id_map processes_by_serial, processes_by_pid;
	VECTOR(struct process_life) lives; // By process.
	// Root first. Most of a stack is as in the sample before, and then needs no look-up.
	VECTOR(struct recent_frame) recent;
	bool recent_is_cut;
	size_t named_frames;
	struct buffer text;
};

// Each returns the id of an equal row, which is added if there is none.
uint32_t profile_intern_frame(struct profile *profile, const struct profile_frame *frame);
uint32_t profile_intern_stack(struct profile *profile, uint32_t frame, uint32_t caller);
uint32_t profile_intern_thread(struct profile *profile, const struct profile_thread *thread);
// Adds the sums to those of the entry that agrees in all else. Padding must be zero.
uint32_t profile_add_entry(struct profile *profile, const struct profile_entry *entry);
const char *profile_intern_string(struct profile *profile, const char *string); // Accepts NULL.
void profile_complete_events(struct profile *profile);

// processes.c
uint32_t profile_add_process(struct profile *profile, const struct profile_process *process,
			     const struct process_life *life);
uint32_t profile_task_process(struct profile *profile, const struct task *task); // 0 for none.
void profile_follow_process(struct profile *profile, const struct sideband_event *sideband);
void profile_complete_processes(struct profile *profile);
