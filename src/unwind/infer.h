// Finds the rule for code that has none, by following its instructions to where it returns and
// watching what they do to the stack pointer, the frame pointer and the return address. This covers
// PLT stubs, start-up code, hand-written assembly and generated code alike.
#pragma once

#include "unwind/architecture.h"
#include "unwind/rule.h"

enum { INFER_MAX_INSTRUCTIONS = 4000, INFER_MAX_BRANCHES = 128 };

// RULE_FRAME_POINTER if no path could be followed to its end.
struct rule infer_rule(const struct architecture *arch, const struct unwind_bytes *code,
		       uint64_t address, bool is_return);
