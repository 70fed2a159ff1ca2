// A look at a blocked thread from outside, which needs no more rights than a debugger does. It
// gives two registers only, so a frame that is found through any other ends the stack.
#pragma once

#include "capture/target/target.h"
#include "format/records/sample_fields.h"

struct blocked_thread {
	struct chunk *chunk; // Holds the registers, the stack and the object's name.
	uint64_t ip;
	enum wait_reason reason;
	const char *syscall;
	struct object object;
	struct raw_stack stack;
};

// False if the thread is not blocked, or may not be looked at. The caller drops the chunk.
bool blocked_thread_poll(struct thread_id thread, struct blocked_thread *out);
