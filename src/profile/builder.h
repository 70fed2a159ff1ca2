// What a profile needs while it grows. Private to the files that implement profile/profile.h.
#pragma once

#include "format/heap.h"
#include "profile/parallelism.h"
#include "profile/profile.h"

enum { FRAME_GUESSES = 1 << 14 };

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

// A frame of a merged profile is found by a chain of these, from its innermost site outwards.
struct merged_site {
	struct profile_site site;
	uint64_t offset;
	uint32_t inner;
	uint32_t frame; // That has this as its outermost site, or 0.
};

struct profile_builder {
	struct sink sink;
	struct profile *profile;
	VECTOR(struct event_tally) tallies; // By event.

	struct string_table strings;
	struct arena arena;
	INTERNED(struct profile_binary) binaries;
	struct id_map processes_by_serial, processes_by_pid;
	VECTOR(struct process_life) lives; // By process.
	// Root first. Most of a stack is as in the sample before, and then needs no look-up.
	VECTOR(struct recent_frame) recent;
	bool recent_is_cut;
	// By a hash of its offset, the frame that was last there. Most look-ups end here.
	uint32_t frame_guesses[FRAME_GUESSES];
	struct task recent_task; // Of the last sample, as it is often that of the next.
	uint32_t recent_thread;
	struct running_threads running; // Followed only for LABEL_PARALLELISM.
	size_t named_frames;
	struct buffer text;
	struct id_map block_positions; // By a block's number; they count from 1.
	VECTOR(struct heap_release) releases; // Not yet applied.

	struct recording *merged_events; // What a merged profile has for a recording.
	INTERNED(struct merged_site) merged_sites;
	uint32_t merged_parts;
};

// Each returns the id of an equal row, which is added if there is none.
static inline uint32_t profile_intern_frame(struct profile *profile,
					    const struct profile_frame *frame)
{
	return intern_by_key(&profile->frames, *frame, is_cut);
}

static inline uint32_t profile_intern_stack(struct profile *profile, uint32_t frame,
					    uint32_t caller)
{
	struct profile_stack stack = { frame, caller };
	return intern_child(&profile->stacks, stack, caller);
}

uint32_t profile_intern_thread(struct profile *profile, struct profile_thread thread);
uint32_t profile_intern_label(struct profile *profile, struct label_value value);
// Adds the sums to those of the entry that agrees in all else.
uint32_t profile_add_entry(struct profile *profile, const struct profile_entry *entry);
const char *profile_intern_string(struct profile *profile, const char *string); // Accepts NULL.
// Its strings must be interned.
const struct profile_binary *profile_intern_binary(struct profile *profile,
						   struct profile_binary binary);

void profile_catch_up_with_events(struct profile *profile); // In pipe mode they come late.
// Whether an event can have its role, and no time would be counted twice.
bool profile_role_is_open(const struct profile *profile, const struct event_desc *desc);

// blocks.c
void profile_add_block(struct profile *profile, const struct sample *sample, uint32_t entry);
void profile_add_release(struct profile *profile, const struct record *record);
void profile_complete_blocks(struct profile *profile);

// processes.c
uint32_t profile_add_process(struct profile *profile, const struct profile_process *process,
			     const struct process_life *life);
uint32_t profile_task_process(struct profile *profile, const struct task *task); // 0 for none.
void profile_follow_process(struct profile *profile, const struct sideband_event *sideband);
void profile_complete_processes(struct profile *profile);
