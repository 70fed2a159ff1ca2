// Rule 4, first half: waiting for work is not slowness. This finds the wait that each thread goes
// round, and groups the threads that share a name and that wait.
#pragma once

#include "analysis/answer/findings.h"

struct pool {
	u32_vector timelines;
	uint64_t loop_site; // The wait_site that its threads go round, or 0.
	bool loop_is_sleep;
	// That wait is for work. A blocking read from another program is, if that is a client.
	bool loop_is_idle;
	uint64_t time_ns, loop_ns; // Of all its threads, and their time in that wait.
};

struct pools {
	VECTOR(struct pool) all;
	uint32_t *of_timeline;
	uint64_t *sites; // The wait_site of each entry; 0 unless it is blocked.
};

void pools_init(struct pools *pools, const struct evidence *evidence);
void pools_deinit(struct pools *pools); // Usable as a guard.

// The pool that spent the most time outside its loop's wait, or NULL.
const struct pool *pools_busiest(const struct pools *pools);
// An interval's pool if it is the wait that the pool goes round; otherwise NULL.
const struct pool *pools_looping(const struct pools *pools, const struct timelines *timelines,
				 const struct interval *interval);
