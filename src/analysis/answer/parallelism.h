// Rule 5: parallelism. It finds a phase that ran alone, a few threads that had the work of many,
// and more runnable threads than CPUs.
#pragma once

#include "analysis/answer/findings.h"

// Each of the three parts is zeroed unless it applies.
struct parallelism {
	// What ran with nothing beside it, in a program that otherwise ran `parallel_threads` at
	// once.
	struct finding serial;
	double parallel_threads;

	// Of `team_threads` that run the same code, `loaded_threads` had `loaded_percent` of the
	// CPU time.
	size_t team_threads, loaded_threads;
	double loaded_percent;
	struct finding loaded;

	// While threads waited for a CPU, so many were runnable and so many ran, on average.
	double runnable_threads, running_threads;
};

struct parallelism parallelism_find(const struct evidence *evidence);
