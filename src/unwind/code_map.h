// What the unwinder asks its caller about a process.
#pragma once

#include "base/memory.h"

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
	// Likewise, and if the guess fails, the frame pointer still leads to some caller.
	STEP_KEEPS_FP,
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
	struct shared_rules *shared_rules; // Gets the rules of stacks that have a `code_key`.
};
