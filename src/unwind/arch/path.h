// What instructions do to the registers that unwinding needs, along one way through the code.
#pragma once

#include "base/memory.h"

// A value, in terms of the registers as they were at the address in question.
struct term {
	enum { TERM_UNKNOWN, TERM_SP, TERM_FP, TERM_LINK, TERM_SAVED_SP } base;
	bool loaded; // It is the word at base + offset, rather than that sum.
	int64_t offset;
};

// One way through the code.
struct path {
	uint64_t address; // Of the next instruction.
	uint64_t target; // Where the last one may jump.
	struct term sp, fp, link;
	struct term fp_slot, link_slot, last_slot; // Where the path itself has stored something.
};

// What an instruction does to the flow of control.
enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_BRANCH, // To `target`, or on.
	FLOW_JUMP, // To `target`.
	FLOW_RETURN, // To `link`. A jump through the GOT is one too, as its target will return
		     // there.
	FLOW_LOST,
};

static inline struct term term_add(struct term term, int64_t amount)
{
	return term.loaded ? (struct term){ TERM_UNKNOWN } :
			     (struct term){ term.base, false, term.offset + amount };
}

static inline bool term_equal(struct term a, struct term b)
{
	return a.base != TERM_UNKNOWN && a.base == b.base && a.loaded == b.loaded &&
	       a.offset == b.offset;
}

void path_store(struct path *path, struct term slot, struct term value);
struct term path_load(const struct path *path, struct term slot);
