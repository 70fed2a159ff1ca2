// Turns registers and stack bytes into addresses. It does no I/O, and takes any target on any host.
#pragma once

#include "format/records/sample_fields.h"
#include "unwind/code_map.h"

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
