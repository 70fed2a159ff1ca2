// Whose time the answer is about: the main thread's critical path, or, where that thread only
// supervises, the pool of threads that does the work.
#pragma once

#include "analysis/answer/pools.h"

struct subject {
	const char *name; // NULL if nothing was sampled.
	interval_vector intervals;
	uint32_t root; // The timeline that a path starts from; 0 for a pool.
	size_t threads, processes; // Whose time that is; 1 for a path.
	// The target serves requests until it is stopped, so waits for work are not its slowness.
	bool is_server;
	bool all_blocked; // No thread ever ran or woke. The intervals are then every thread's.
	uint64_t unsampled_ns; // Running time beside the intervals, where no event measured that.
};

// The caller frees the intervals.
struct subject subject_choose(const struct evidence *evidence, const struct pools *pools);
