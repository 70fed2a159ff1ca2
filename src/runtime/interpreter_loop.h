// Places an interpreter's frames among the native ones by counting, for runtimes whose frames hold
// no address on the native stack.
//
// Each call from C into the language has one native frame of the interpreter's loop, and begins
// with an entry frame. The frames that this one calls in turn run in the same native frame.
#pragma once

#include "runtime/runtime.h"
#include "unwind/table.h"

struct interpreter_loop {
	struct address_range code; // In the process.
	bool has_wrapper; // Its caller is a part of the interpreter too, and is hidden with it.
};

struct interpreted_frame {
	uint32_t function, line;
	bool is_entry;
};

// The range of the function around an address in the runtime's own file. Empty if there is none.
struct address_range interpreter_code_at(struct runtime_process *process, uint64_t address);

// Adds a stack's frames, which are given innermost first.
void interpreter_add_frames(struct runtime_process *process, struct runtime_stack *stack,
			    const struct interpreter_loop *loop,
			    const struct interpreted_frame *frames, size_t count);
