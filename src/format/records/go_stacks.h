// Where a thread of a Go program has its stacks, as BPF reads it from the runtime at a sample.
//
// The thread runs a goroutine on that goroutine's stack. For the runtime's own work and for C it
// moves to its system stack, and C may call back into Go, which goes on with the goroutine's.
#pragma once

#include <stdint.h>

struct go_stacks {
	uint64_t system_sp; // Where the system stack goes on. 0 if the thread is not Go's.
	uint64_t low, top; // Of the goroutine's stack. 0 while the thread runs none.
	uint64_t sp, pc, link; // What the goroutine saved when the thread last left its stack.
};
