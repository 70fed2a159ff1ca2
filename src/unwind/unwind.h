// Turns registers and stack bytes into addresses. It does no I/O, and takes any target on any host.
#pragma once

#include "format/records/sample_fields.h"

// The unwind rules of one binary. Threads share it.
struct unwind_table;

// Executable memory around an address.
struct code_region {
	uint64_t start, end;
	uint64_t file_offset; // Of `start`.
	const struct unwind_table *table; // NULL for generated code, and if the file is missing.
	bool file_missing;
};

// A frame in code that has no unwind rules, for a language's runtime to step out of.
struct frame_step {
	size_t index; // Among the native frames.
	bool is_generated; // Otherwise the code lies in a file.
	// The pc is exact, and `state` has all registers: this is the leaf, or a signal came in it.
	// Otherwise the pc is a return address.
	bool interrupted;
	struct thread_state *state; // For state_read and state_register, in unwind/state.h.
	uint64_t pc, sp, fp; // The frame's; replace them by its caller's. An unknown fp is 0.
};

enum step_result {
	STEP_DECLINED, // The unwinder makes its own guess.
	STEP_TAKEN,
	STEP_ROOT, // The frame has no caller.
	STEP_CUT, // For the reason in state->failure, which state_read sets when it fails.
};

// A process's code, as the caller knows it.
struct code_map {
	// Equal versions promise equal answers, so that what was found can be cached. Never 0.
	uint64_t version;
	// False if the address is not in executable memory.
	bool (*find)(const struct code_map *map, uint64_t address, struct code_region *out);
	// Reads generated code from the process, where that is possible. May be NULL.
	bool (*read)(const struct code_map *map, uint64_t address, void *out, size_t size);
	// May be NULL. A walk may start over, and then calls it again for the same frames.
	enum step_result (*step)(const struct code_map *map, struct frame_step *step);
};

// One thread's cache of compiled rules. It must not outlive the tables that it has met.
struct unwinder;
struct unwinder *unwinder_create(void);
void unwinder_destroy(struct unwinder *unwinder);
DEFINE_RELEASE(unwinder)

// The frames of a user stack, leaf first, in the caller's arrays.
struct native_frames {
	// The address to look up: exact for the leaf and around a signal frame, and for a caller
	// one less than its return address, which may lie in the next function.
	uint64_t *addresses;
	// May be NULL. A frame's locals lie between its stack pointer and that of the next frame.
	uint64_t *stack_pointers;
	size_t capacity, count;
};

enum stack_end unwinder_walk(struct unwinder *unwinder, enum arch arch, const struct code_map *map,
			     const struct raw_stack *stack, struct native_frames *frames);

// The registers to ask the kernel for, as a mask of perf's numbers.
uint64_t unwind_register_mask(enum arch arch);
// Starts to fetch from memory what a walk of this stack is likely to read.
void unwinder_prefetch(const struct unwinder *unwinder, const struct raw_stack *stack);
