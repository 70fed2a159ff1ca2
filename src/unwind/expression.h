// DWARF expressions, as far as unwind rules may use them.
#pragma once

#include "unwind/state.h"

enum { EXPRESSION_MAX_STEPS = 1000, EXPRESSION_MAX_DEPTH = 64 };

// `cfa` starts on the stack, unless it is NULL. On failure the state says why.
bool expression_evaluate(struct cursor code, struct thread_state *state, const uint64_t *cfa,
			 uint64_t *result);
