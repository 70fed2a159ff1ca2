// The answer to "where did the time go?": the largest parts of the main thread's critical path.
#pragma once

#include "profile/own_function.h"

// Time that threads of one name spent running, or in one kind of wait in one function.
struct finding {
	const char *comm;
	enum wait_reason reason; // WAIT_NONE while running.
	// The program's own function: for a wait the one that made it, else the hottest. May be 0.
	uint32_t function;
	uint64_t time_ns;
	size_t threads; // That took part.
	// What most often ended the wait.
	enum waker_kind waker_kind;
	const char *waker_comm; // Or NULL.
	uint32_t waker_function; // Or 0.
	bool waker_is_sibling; // A thread of the same process.
	// Where several processes have this name, as in a build: how many, and the longest lived.
	size_t processes;
	uint32_t slowest_process;
};

struct bottleneck {
	VECTOR(struct finding) findings; // The most telling first.
	uint64_t total_ns; // Of all findings.
	const char *subject; // The name of the thread whose time this is; NULL without findings.
	// The name of the threads that ran most, or NULL, and their part of all CPU time.
	const char *busiest_comm;
	double busiest_percent;
	bool all_blocked; // No thread ever ran or woke. The findings then cover every thread.
	bool *idle; // For each profile thread: it did next to nothing, and nothing waited for it.
	size_t idle_threads;
};

// The profile must have stacks, wakers and its timeline.
void bottleneck_find(const struct profile *profile, struct bottleneck *out);
void bottleneck_deinit(struct bottleneck *bottleneck); // Usable as a guard.
