// Tells why a thread waited, and what woke it. BPF sees whole kernel stacks and /proc only the
// innermost function, but both see the system call, and both are judged by the rules here.
#pragma once

#include "format/wait.h"
#include "kernel/system/syscalls.h"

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

	CLUE_STOPPED = 1 << 9, // By a signal, a debugger or the freezer.

	CLUE_TIMER = 1 << 10,
	CLUE_INTERRUPT = 1 << 11,
	CLUE_SOFTIRQ = 1 << 12,
	CLUE_LOOPBACK = 1 << 13,
	CLUE_CHILD_EXIT = 1 << 14,
};

// `function` is as the kernel prints it: a name, or a hex address if it has none.
unsigned wait_clues(const char *function);

// What is known of a blocked thread.
struct wait_evidence {
	int64_t syscall; // Its number, or NO_SYSCALL.
	uint64_t arguments[2]; // The call's first.
	unsigned clues, waker_clues;
};
enum wait_reason wait_reason_from(const struct wait_evidence *evidence);

// WAKER_THREAD if the task that was running is the true waker.
enum waker_kind waker_kind_from(unsigned waker);
