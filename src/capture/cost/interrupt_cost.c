#include "capture/cost/interrupt_cost.h"

#include <sched.h>

#include "base/file.h"
#include "base/units.h"
#include "kernel/events/event_place.h"

enum { PERIOD_NS = 150 * 1000, PERIODS = 7 };

static int compare_gaps(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
	return (left > right) - (left < right);
}

static uint64_t longest_gap_ns(void)
{
	uint64_t longest_ns = 0, last_ns = monotonic_ns();
	for (uint64_t end_ns = last_ns + PERIOD_NS; last_ns < end_ns;) {
		uint64_t now_ns = monotonic_ns();
		longest_ns = MAX(longest_ns, now_ns - last_ns);
		last_ns = now_ns;
	}
	return longest_ns;
}

uint64_t interrupt_cost_measure_ns(void)
{
	struct perf_event_attr clock = { .size = sizeof clock,
					 .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_CPU_CLOCK,
					 .sample_period = PERIOD_NS };
	// An event on this thread would switch on the kernel's hooks for such events, on every CPU.
	struct event_place place = EVENT_ANYWHERE;
	place.cpu = sched_getcpu();
	SCOPED(fd_release) int fd = event_open_attr(clock, place);
	if (fd < 0)
		return 0;
	uint64_t gaps_ns[PERIODS];
	for (size_t i = 0; i < PERIODS; i++)
		gaps_ns[i] = longest_gap_ns();
	qsort(gaps_ns, PERIODS, sizeof *gaps_ns, compare_gaps);
	// Other work only lengthens a gap, but the shortest may have missed its interrupt.
	return MIN(gaps_ns[1], (uint64_t)PERIOD_NS);
}
