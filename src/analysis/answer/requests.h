// Rule 4, second half: slow requests. Each stretch between two of a pool's waits for work is a
// request. The slowest are compared with the usual ones, to find what only they did.
#pragma once

#include "analysis/answer/pools.h"

struct request {
	uint32_t track;
	uint64_t start_ns, end_ns;
};

struct requests {
	VECTOR(struct request)
	all; // Those of one track are together, and in order. The owner frees it.
	size_t count; // 0 if there were too few to tell. Then all else is zero too.
	// The stretches are not single requests: many waits for work were too short to be seen one
	// by one, or ended by a timer, or tasks move between threads. `count` and `usual_ns` then
	// mean little, and the slow stretches are timed by their cause alone.
	bool are_merged;
	uint64_t usual_ns, longest_ns; // The median, and the maximum.

	size_t slow_count; // Of those that `cause` explains. If it is 0, so is all that follows.
	uint64_t slow_usual_ns, slow_longest_ns;
	uint64_t slowest_start_ns, slowest_end_ns; // When the longest of those was.
	struct finding cause;
	struct finding holder; // What held up the cause, if that is a wait.
};

// With `blame_cpu`, waits for a CPU are a cause where there is no other.
struct requests requests_compare(const struct evidence *evidence, const struct pools *pools,
				 const struct pool *pool, bool blame_cpu);
