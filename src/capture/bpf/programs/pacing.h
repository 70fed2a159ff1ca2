// Bounds the waits that are reported in a storm, by giving each more weight.
#pragma once

#include "rings.h"

// A thread's threshold and quantum stay below this part of all that it has waited, which bounds the
// error of its total.
enum { RESOLUTION = 16 };

INLINE uint64_t paced(const struct thread *thread, uint64_t doublings, uint64_t least_factor)
{
	uint64_t wanted_ns = settings.wait_threshold_ns * MAX(1ULL << doublings, least_factor);
	return MAX(MIN(wanted_ns, thread->waited_ns / RESOLUTION), settings.wait_threshold_ns);
}

// Chooses the weights of the thread's next waits, as one is reported. They are chosen before those
// waits begin, and so favour none of them.
VERIFIED_ONCE int pace_waits(struct thread *thread, struct ring *cpu, uint64_t weight_ns,
			     bool summed, uint64_t now_ns)
{
	if (!settings.paces_waits || !thread || !cpu)
		return 0;
	// Long waits make the timeline, and short ones only add to the totals.
	uint64_t slowdown = MAX(control.slowdown, 1);
	const struct report_rate long_rate = { slowdown * 4000 * 1000, .burst = 300 };
	const struct report_rate summed_rate = { slowdown * 8000 * 1000, .burst = 64 };
	uint64_t long_doublings =
		report_rate_charge(long_rate, &cpu->long_waits_paid_until_ns, !summed, now_ns);
	uint64_t summed_doublings =
		report_rate_charge(summed_rate, &cpu->summed_waits_paid_until_ns, summed, now_ns);
	thread->waited_ns += weight_ns;
	thread->threshold_ns = paced(thread, long_doublings, control.threshold_factor);
	uint64_t quantum_ns = paced(thread, summed_doublings, slowdown);
	short_waits_set_quantum(&thread->short_waits, MAX(quantum_ns, thread->threshold_ns));
	if (thread->threshold_ns > cpu->meter.highest_threshold_ns)
		cpu->meter.highest_threshold_ns = thread->threshold_ns;
	return 0;
}
