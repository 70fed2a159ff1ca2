// An instruction at which a call begins or ends. BPF is compiled from this too.
#pragma once

#include <stdint.h>

enum bound_role {
	BOUND_ENTRY = 1 << 0,
	BOUND_RETURN = 1 << 1, // Of the function, or of one that it jumps to.
	// A jump to the entry, which begins no new call: a loop, or Go after it has grown a stack.
	BOUND_REENTRY = 1 << 2,
	BOUND_ESCAPE = 1 << 3, // A tail call that cannot be followed, as into a library.
	BOUND_RETURN_SITE = 1 << 4, // Follows a call of the function. One that escaped ends there.
};

enum { CONDITION_ALWAYS = 16 };

struct call_bound {
	uint32_t file_offset;
	uint8_t roles;
	uint8_t frame_words; // What the function has put on the stack by its BOUND_ENTRY.
	uint8_t condition; // Of a jump: as x86 numbers them, or CONDITION_ALWAYS.
};
