// The time of day, for recordings that tie their clock to it.
#pragma once

#include "base/buffer.h"
#include "format/recording.h"

// Appends "2024-05-01 12:00:00.123456" in local time, for a time on the recording's clock.
void clock_put_time_of_day(struct buffer *out, const struct recording *recording, uint64_t time_ns,
			   bool nanoseconds);
// Appends the header's lines about the clock.
void clock_put_reference(struct buffer *out, const struct recording *recording);
