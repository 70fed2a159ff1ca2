// All that a walk needs to know about one address, small enough to cache.
#pragma once

#include "unwind/table.h"

enum rule_kind {
	RULE_OFFSETS, // The rule's own offsets lead to the caller.
	RULE_GENERAL, // It takes the whole row of call frame information.
	RULE_SIGNAL, // The kernel has put all registers on the stack.
	RULE_FRAME_POINTER, // Nothing is known, so there is only the frame pointer to try.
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

struct architecture;

// For an address in a binary's code. With `is_return`, the frame is that of the call before it.
struct rule rule_for_file(const struct architecture *arch, const struct unwind_table *table,
			  uint64_t file_offset, bool is_return);
// For an address in generated code, given the bytes around it.
struct rule rule_for_generated(const struct architecture *arch, const struct unwind_bytes *code,
			       uint64_t address, bool is_return);
// The row behind a rule that was not inferred.
bool rule_find_row(const struct unwind_table *table, uint64_t file_offset, bool is_return,
		   struct cfi_row *out);
