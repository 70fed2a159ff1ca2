#include "view/records/clock_text.h"

#include <inttypes.h>

#include "base/units.h"

void clock_put_time_of_day(struct buffer *out, const struct recording *recording, uint64_t time_ns,
			   bool nanoseconds)
{
	uint64_t wall_ns = recording_wall_ns(recording, time_ns);
	time_t seconds = (time_t)(wall_ns / NS_PER_S);
	struct tm local;
	char date[64] = "";
	if (localtime_r(&seconds, &local))
		strftime(date, sizeof date, "%F %T", &local);
	buffer_printf(out, "%s.%0*" PRIu64, date, nanoseconds ? 9 : 6,
		      wall_ns % NS_PER_S / (nanoseconds ? 1 : NS_PER_US));
}

static const char *clock_name(uint32_t id)
{
	static const char *const names[] = { [CLOCK_REALTIME] = "realtime",
					     [CLOCK_MONOTONIC] = "monotonic",
					     [CLOCK_MONOTONIC_RAW] = "monotonic_raw",
					     [CLOCK_BOOTTIME] = "boottime",
					     [CLOCK_TAI] = "tai" };
	return id < ARRAY_SIZE(names) && names[id] ? names[id] : "unknown";
}

void clock_put_reference(struct buffer *out, const struct recording *recording)
{
	struct clock_reference reference = recording->clock;
	const char *name = clock_name(reference.clock_id);
	buffer_printf(out, "# clockid: %s (%u)\n# reference time: ", name, reference.clock_id);
	clock_put_time_of_day(out, recording, reference.stamp_ns, false);
	buffer_printf(out, " = %" PRIu64 ".%06" PRIu64 " (TOD) = %" PRIu64 ".%09" PRIu64 " (%s)\n",
		      reference.wall_ns / NS_PER_S, reference.wall_ns % NS_PER_S / NS_PER_US,
		      reference.stamp_ns / NS_PER_S, reference.stamp_ns % NS_PER_S, name);
}
