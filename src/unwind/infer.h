// Finds the rule for code that has none, by following its instructions to where it returns and
// watching what they do to the stack pointer, the frame pointer and the return address. This covers
// PLT stubs, start-up code, hand-written assembly and generated code alike.
#pragma once

#include "unwind/rule.h"

enum { INFER_MAX_INSTRUCTIONS = 4000, INFER_MAX_BRANCHES = 128 };

// A value, in terms of the registers as they were at the address in question.
struct term {
	enum { TERM_UNKNOWN, TERM_SP, TERM_FP, TERM_LINK } base;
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

void path_store(struct path *path, struct term slot, struct term value);
struct term path_load(const struct path *path, struct term slot);

// RULE_OFFSETS, or RULE_FRAME_POINTER if no path could be followed to its end.
struct rule infer_rule(const struct architecture *arch, const struct unwind_bytes *code,
		       uint64_t address, bool is_return);
