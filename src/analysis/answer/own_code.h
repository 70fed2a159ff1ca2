// Rule 1: the user's own function. It tells which function of a stack a user would say it is in.
//
// That is the innermost function of the most telling kind: a language's own code before native
// code, the program's before a library's, and one with a name before one without. Inlined functions
// count where they were inlined into code of a lesser kind.
#pragma once

#include "profile/profile.h"

struct stack_owner {
	uint32_t function; // 0 if the stack has no frame in user space.
	uint32_t stack; // The part of the stack that ends in the function's frame.
	uint32_t depth; // How many own functions call it.
	uint8_t rank; // Private.
	bool has_own; // Some frame of the stack is the program's own.
};

struct own_code {
	const struct profile *profile;
	struct stack_owner *owners; // By stack.
	uint8_t *ranks; // By site.
	bool *wrappers; // By function.
	bool exists; // Some stack has code of the program's own.
	bool tasks_move; // A runtime moves tasks between threads, as Go's does, so a thread is no
			 // unit of work.
};

void own_code_init(struct own_code *code, const struct profile *profile);
void own_code_deinit(struct own_code *code); // Usable as a guard.

static inline const struct stack_owner *own_code_owner(const struct own_code *code, uint32_t stack)
{
	return &code->owners[stack];
}

// The same for a wait or a wake-up, which steps over wrappers: constructors, destructors, and
// functions through which several callers make waits of different kinds.
const struct stack_owner *own_code_waiter(const struct own_code *code, uint32_t stack);
// The next function of the same kind towards the root, or NULL.
const struct stack_owner *own_code_caller(const struct own_code *code,
					  const struct stack_owner *owner);
// Whether it has a name that says more than "main" does.
bool own_code_has_name(const struct own_code *code, const struct stack_owner *owner);
// Whether it is worth naming as a caller, unlike a thread's first function or an address.
bool own_code_tells(const struct own_code *code, const struct stack_owner *caller);
// What the owner called, if that is worth naming, or 0: an own function that was inlined into it,
// or else, with `libraries`, the way into a library.
uint32_t own_code_callee(const struct own_code *code, uint32_t stack,
			 const struct stack_owner *owner, bool libraries);

// Whether the stack is all a runtime's or library's, in a profile that has other code too.
bool own_code_is_absent(const struct own_code *code, uint32_t stack);
// Whether `function` is the stack's owner, or one of its callers.
bool own_code_is_under(const struct own_code *code, uint32_t stack, uint32_t function);
