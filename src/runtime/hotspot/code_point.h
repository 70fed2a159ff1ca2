// All that a frame's pc says, found once for each: its blob, the methods that were inlined there,
// and where the frame keeps its return address.
#pragma once

#include "runtime/hotspot/blob.h"
#include "unwind/infer.h"

struct scope {
	uint32_t function, line;
};

struct code_point {
	struct blob *blob;
	uint64_t pc;
	bool interrupted; // Otherwise `pc` is a return address.
	bool can_return_here;
	bool is_deopt_handler;
	// A virtual thread that resumes gets only a few frames back from the heap. The outermost of
	// those returns here, for more.
	bool is_return_barrier;
	bool lacks_scopes; // They could not be read, so only the outermost method is known.
	// Each is RULE_OFFSETS, or else unknown. The second is made by code_point_infer.
	struct rule rule, inferred;
	bool tried_inferring;
	uint32_t scope_count;
	struct scope scopes[]; // Innermost first.
};

// NULL if the pc lies in no blob that can be read.
struct code_point *code_point_at(struct vm *vm, uint64_t pc, bool interrupted);
// The rule that the instructions give, for the places at which a frame is not of its usual size.
const struct rule *code_point_infer(struct vm *vm, struct code_point *point);
