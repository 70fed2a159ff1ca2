// The terms in which a wait is described. The values are stored in files: add to the end.
#pragma once

#include "base/memory.h"

enum { COMM_SIZE = 32 }; // The kernel keeps 16 bytes of a thread's name; simpleperf keeps more.

enum wait_reason {
	WAIT_NONE, // Not a wait: the thread was running.
	WAIT_OTHER,
	WAIT_LOCK,
	WAIT_SLEEP,
	WAIT_PIPE, // Or a socket, or polling for either.
	WAIT_DISK,
	WAIT_PAGE_FAULT,
	WAIT_CHILD,
	WAIT_CPU, // Runnable all along.
	WAIT_UNKNOWN, // Blocked, and the recorder could not see why.
	WAIT_GIL, // For the lock that lets one thread of an interpreter run at a time.
	WAIT_REASON_COUNT,
};

enum waker_kind {
	WAKER_NONE, // Not known, never blocked, or still waiting at the end.
	WAKER_THREAD, // A thread of the target, with its whole stack.
	WAKER_OUTSIDE, // Another thread: only its name and ids are kept.
	WAKER_TIMER,
	WAKER_INTERRUPT,
	WAKER_KIND_COUNT,
};

static inline const char *wait_reason_name(enum wait_reason reason)
{
	static const char *const names[WAIT_REASON_COUNT] = {
		[WAIT_NONE] = "running",
		[WAIT_OTHER] = "other",
		[WAIT_LOCK] = "lock",
		[WAIT_SLEEP] = "sleep",
		[WAIT_PIPE] = "pipe or socket",
		[WAIT_DISK] = "disk",
		[WAIT_PAGE_FAULT] = "page fault",
		[WAIT_CHILD] = "waiting for a child",
		[WAIT_CPU] = "waiting for a CPU",
		[WAIT_UNKNOWN] = "unknown",
		[WAIT_GIL] = "GIL",
	};
	return names[reason];
}

// What stands for a waker that is no thread.
static inline const char *waker_kind_name(enum waker_kind kind)
{
	return kind == WAKER_TIMER ? "[timer]" : kind == WAKER_INTERRUPT ? "[interrupt]" : "[none]";
}
