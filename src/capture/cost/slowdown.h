// By what factor a capture lowers its rate of samples, to keep within a limit on its cost.
#pragma once

#include <stdint.h>

// What was spent in some stretch of a capture.
struct spending {
	uint64_t elapsed_ns, target_ns;
	uint64_t fixed_ns; // In the hooks on each switch, which no rate changes.
	uint64_t adjustable_ns;
};

// `limit` is a share of the target's CPU time, here and below.
uint32_t slowdown_at_start(double limit, uint64_t period_ns, uint64_t interrupt_ns);

// `recent` was spent under `factor`, and is the last part of `total`. The result is at least 1.
uint32_t slowdown_next(uint32_t factor, double limit, struct spending recent,
		       struct spending total);
