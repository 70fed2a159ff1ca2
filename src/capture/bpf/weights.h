// The arithmetic that keeps weights true. The BPF programs run it, and the unit tests too.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Short waits are sampled by time: one is reported for each `quantum_ns` that they add up to, and
// has that as its weight. What has been reported stays within half of the largest
// quantum of their sum.
struct short_waits {
	int64_t until_sample_ns;
	uint64_t quantum_ns;
};

// The weight that a short wait is reported with: mostly none, and on average its length.
static inline uint64_t short_waits_add(struct short_waits *waits, uint64_t length_ns)
{
	waits->until_sample_ns -= (int64_t)length_ns;
	if (waits->until_sample_ns > 0)
		return 0;
	uint64_t quanta = 1 + (uint64_t)-waits->until_sample_ns / waits->quantum_ns;
	waits->until_sample_ns += (int64_t)(quanta * waits->quantum_ns);
	return quanta * waits->quantum_ns;
}

static inline void short_waits_set_quantum(struct short_waits *waits, uint64_t quantum_ns)
{
	waits->until_sample_ns += (int64_t)(quantum_ns / 2) - (int64_t)(waits->quantum_ns / 2);
	waits->quantum_ns = quantum_ns;
}

// A leaky bucket for reports of one kind on one CPU. It takes a burst, and then one report for each
// interval. Beyond that it asks for ever fewer, each with more weight.
struct report_rate {
	uint64_t interval_ns, burst;
};

enum { REPORTS_PER_DOUBLING = 32, MAX_DOUBLINGS = 7 };

// Adds `reports`, and returns how often their weight should be doubled from now on.
static inline uint64_t report_rate_charge(struct report_rate rate, uint64_t *paid_until_ns,
					  uint64_t reports, uint64_t now_ns)
{
	const uint64_t most = rate.burst + (uint64_t)(MAX_DOUBLINGS + 1) * REPORTS_PER_DOUBLING - 1;
	uint64_t debt_ns = *paid_until_ns > now_ns ? *paid_until_ns - now_ns : 0;
	debt_ns += reports * rate.interval_ns;
	if (debt_ns > most * rate.interval_ns)
		debt_ns = most * rate.interval_ns;
	*paid_until_ns = now_ns + debt_ns;
	uint64_t unpaid = debt_ns / rate.interval_ns;
	return unpaid > rate.burst ? (unpaid - rate.burst) / REPORTS_PER_DOUBLING : 0;
}

// Shares out the scheduler's count of a thread's running time among its clock samples.
struct running_time {
	uint64_t given_ns; // How much of the count has gone to samples.
	uint64_t counted_ns; // The count at the last sample.
	uint64_t uncounted_ns; // A running thread's count stands still from one tick to the next.
};

// Samples fall early or late by chance. Within this many periods of the count they are left as they
// are, so a thread that is too brief for one is still made up for by another that gets one.
enum { PERIODS_OF_CHANCE = 2 };

// The weight of a sample that was taken while the count stood at `counted_ns`.
static inline uint64_t running_time_share(struct running_time *time, uint64_t counted_ns,
					  uint64_t period_ns)
{
	time->uncounted_ns = counted_ns == time->counted_ns ? time->uncounted_ns + period_ns : 0;
	time->counted_ns = counted_ns;
	uint64_t due_ns = counted_ns + time->uncounted_ns, given_ns = time->given_ns + period_ns;
	uint64_t slack_ns = PERIODS_OF_CHANCE * period_ns, weight_ns = period_ns;
	// Half of an error at a time, so that no one stack gets all that a late timer missed.
	if (due_ns > given_ns + slack_ns) {
		weight_ns += (due_ns - given_ns - slack_ns) / 2;
	} else if (given_ns > due_ns + slack_ns) {
		uint64_t excess_ns = (given_ns - due_ns - slack_ns) / 2;
		weight_ns = excess_ns < period_ns - period_ns / 8 ? period_ns - excess_ns :
								    period_ns / 8;
	}
	time->given_ns += weight_ns;
	return weight_ns;
}

// When no sample will follow: the running time that none has got, if that is more than chance.
static inline uint64_t running_time_close(struct running_time *time, uint64_t counted_ns,
					  uint64_t period_ns)
{
	if (counted_ns <= time->given_ns + 2 * (PERIODS_OF_CHANCE * period_ns))
		return 0;
	uint64_t rest_ns = counted_ns - time->given_ns;
	time->given_ns = counted_ns;
	return rest_ns;
}
