#include "capture/cost/slowdown.h"

#include <math.h>

#include "base/containers/vector.h"

enum {
	SAMPLE_NS = 5000, // About what it takes to copy, unwind and write one.
	// The recorder costs a little whatever the rate. So a target that uses less than this part
	// of a CPU is allowed as much as one that does.
	LEAST_BUSY_DIVISOR = 4,
	// Where the hooks alone pass the limit, the samples keep this part of it.
	LEAST_ALLOWANCE_DIVISOR = 4,
	MOST_GROWTH = 4, // A step, since a cost may come only once, as for loading symbols.
};

// The parts of the allowance that are aimed at: as a rule, and while there is an excess to make up.
static const double USUAL_AIM = 0.8, REPAYING_AIM = 0.5;

static uint32_t round_up(double factor)
{
	return (uint32_t)fmin(fmax(ceil(factor), 1), UINT16_MAX);
}

uint32_t slowdown_at_start(double limit, uint64_t period_ns, uint64_t interrupt_ns)
{
	return round_up((double)(interrupt_ns + SAMPLE_NS) / (double)period_ns /
			(USUAL_AIM * limit));
}

// Of the allowance for what is adjustable.
static double part_used(double limit, struct spending spent)
{
	double all_ns =
		limit * (double)MAX(spent.target_ns, spent.elapsed_ns / LEAST_BUSY_DIVISOR + 1);
	return (double)spent.adjustable_ns /
	       fmax(all_ns - (double)spent.fixed_ns, all_ns / LEAST_ALLOWANCE_DIVISOR);
}

uint32_t slowdown_next(uint32_t factor, double limit, struct spending recent, struct spending total)
{
	double aim = part_used(limit, total) > 1 ? REPAYING_AIM : USUAL_AIM;
	double change = part_used(limit, recent) / aim;
	// Each change restarts the clock and so loses part of a period. Small ones are left out.
	if (change > USUAL_AIM && change < 1 / USUAL_AIM)
		return factor;
	return round_up(factor * fmin(fmax(change, 0.5), MOST_GROWTH));
}
