// All that a walk needs to know about one address, small enough to cache.
#pragma once

#include "base/memory.h"

enum rule_kind {
	RULE_OFFSETS, // The rule's own offsets lead to the caller.
	RULE_GENERAL, // It takes the whole row of call frame information.
	RULE_SIGNAL, // The kernel has put all registers on the stack.
	// The function keeps its first stack pointer in its frame, at `cfa_offset`. The caller's is
	// `return_offset` above that value, and just above the return address.
	RULE_SAVED_SP,
	RULE_UNKNOWN_FRAME, // All that is known is that the frame pointer is some caller's.
	RULE_FRAME_POINTER, // Nothing is known, so there is only the frame pointer to try.
	RULE_GO, // One of the runtime's special functions. Its members are go.c's own.
	RULE_ROOT,
	RULE_NO_BINARY,
	RULE_DAMAGED,
};

// What the code says of an address that was found in the place of a return address.
enum arrival {
	ARRIVAL_CALL, // It follows a call, or the code cannot be read.
	ARRIVAL_PLANTED, // It was put there by hand, as for a signal handler or a coroutine.
	ARRIVAL_UNLIKELY, // Nothing returns there.
};

struct rule {
	// From the stack pointer or the frame pointer to the caller's stack pointer.
	int32_t cfa_offset;
	// From there to the saved values. Zero: the value is still in its register.
	int32_t fp_offset, return_offset;
	uint8_t kind, arrival;
	bool from_fp;
	bool inferred; // From the instructions, so each step has to be confirmed.
};
