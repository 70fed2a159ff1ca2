// From what was captured of a stack to frames in binaries. It takes two steps, so that the costly
// first can run on any thread.
#pragma once

#include "model/machine.h"

typedef VECTOR(struct frame) frame_vector;

// Where the addresses of an unwound stack lie in the vector that call_stack_walk was given.
struct unwound_stack {
	bool done;
	size_t first, count;
	enum stack_end end;
	size_t language_count; // Words of language_frame_pack, which follow the addresses.
};

// Whether the user part of a stack has to come from unwinding a copy.
bool call_stack_needs_walk(const struct raw_stack *raw);

struct walk_settings {
	enum arch arch;
	bool live; // The process may still be there, so its generated code can be read.
	size_t max_frames;
	struct shared_rules *shared_rules; // Or NULL.
	// NULL, or the process's runtime and the stack that runtime_set_begin_stack has begun.
	struct runtime_process *runtime;
	struct runtime_stack *runtime_stack;
};

// Appends the user addresses of a stack that needs it.
struct unwound_stack call_stack_walk(struct unwinder *unwinder,
				     const struct walk_settings *settings,
				     const struct raw_stack *raw,
				     const struct task_snapshot *snapshot, u64_vector *addresses);

struct stack_sources {
	uint64_t time_ns;
	const struct raw_stack *raw;
	const struct task_snapshot *snapshot;
	struct mapping_cache *cache;
	struct unwound_stack walk;
	const uint64_t *addresses; // That the walk refers to.
	const struct branch_stack *lbr_calls; // NULL unless the branches are a call stack.
};

// Replaces the contents of `frames`, into which the result points.
struct stack call_stack_place(const struct stack_sources *sources, frame_vector *frames);
// The frame of the sample's own address.
struct frame call_stack_place_leaf(const struct sample_fields *fields,
				   const struct task_snapshot *snapshot,
				   struct mapping_cache *cache);
