// Each return address tells where the next one lies, so the processor cannot guess what to fetch.
// But stacks repeat towards their roots, and where one walk read is a good guess for the next.
#pragma once

#include "format/sample_fields.h"

enum { TRAIL_FRAMES = 32, TRAIL_AHEAD = 768, TRAIL_LINE = 64 };

struct trail {
	uint32_t depths[TRAIL_FRAMES]; // From the end of the copy.
	size_t length;
};

static inline void trail_extend(struct trail *trail, const struct stack_segment *segment,
				uint64_t offset)
{
	if (trail->length < TRAIL_FRAMES)
		trail->depths[trail->length++] = segment->size - offset;
	// Where the guess is wrong, small frames are still read from start to end.
	if (offset + TRAIL_AHEAD + TRAIL_LINE < segment->size) {
		__builtin_prefetch(segment->bytes + offset + TRAIL_AHEAD);
		__builtin_prefetch(segment->bytes + offset + TRAIL_AHEAD + TRAIL_LINE);
	}
}

static inline void trail_prefetch(const struct trail *trail, const struct stack_segment *segment)
{
	for (size_t offset = 0; offset < MIN(segment->size, (size_t)TRAIL_AHEAD);
	     offset += TRAIL_LINE)
		__builtin_prefetch(segment->bytes + offset);
	for (size_t i = 0; i < trail->length; i++)
		if (trail->depths[i] <= segment->size)
			__builtin_prefetch(segment->bytes + segment->size - trail->depths[i]);
}
