// The clock by which the kernel stamps records.
#pragma once

#include "base/units.h"

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

// A time namespace shifts this process's clocks, but not the stamps.
struct stamp_clock {
	clockid_t id;
	int64_t shift_ns;
};

struct stamp_clock stamp_clock_make(clockid_t id);

// The stamp that a record would get now.
static inline uint64_t stamp_now_ns(struct stamp_clock clock)
{
	return clock_ns(clock.id) - (uint64_t)clock.shift_ns;
}
