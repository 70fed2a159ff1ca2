// Tells why a thread waited, and what woke it, from the functions on the kernel's stacks.
#pragma once

#include "format/wait.h"

// What a function says about the stack that it is on. A stack's clues are those of all its frames.
enum clue {
	CLUE_TRACING = 1 << 0, // A frame of the hook itself.

	CLUE_PAGE_FAULT = 1 << 1,
	CLUE_CHILD = 1 << 2,
	CLUE_PIPE = 1 << 3,
	CLUE_SLEEP = 1 << 4,
	CLUE_DISK = 1 << 5,
	CLUE_LOCK = 1 << 6,
	CLUE_SELECT = 1 << 7,
	CLUE_POLL = 1 << 8,

	CLUE_TIMER = 1 << 9,
	CLUE_INTERRUPT = 1 << 10,
	CLUE_SOFTIRQ = 1 << 11,
	CLUE_LOOPBACK = 1 << 12,
	CLUE_CHILD_EXIT = 1 << 13,
};

// `function` is as the kernel prints it: a name, or a hex address if it has none.
unsigned wait_clues(const char *function);

// Settles CLUE_SELECT and CLUE_POLL, given the first two arguments of the system call. With no
// descriptor to watch they are a way to sleep, and on arm64 they are what pause() comes to.
unsigned wait_clues_of_call(unsigned sleeper, uint64_t first, uint64_t second);

// For a thread that was blocked. `waker` is 0 if the waker is not known.
enum wait_reason wait_reason_from(unsigned sleeper, unsigned waker);
// WAKER_THREAD if the task that was running is the true waker.
enum waker_kind waker_kind_from(unsigned waker);
