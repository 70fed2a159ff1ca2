// Each return address tells where the next one lies, so the processor cannot guess what to fetch.
// But stacks repeat towards their roots, and where one walk read is a good guess for the next.
#pragma once

#include "format/records/sample_fields.h"

enum { PREFETCH_FRAMES = 32, PREFETCH_AHEAD = 1536, CACHE_LINE_SIZE = 64 };

struct prefetch_hints {
	uint32_t depths[PREFETCH_FRAMES]; // From the end of the copy.
	size_t length;
};

static inline void prefetch_hints_add(struct prefetch_hints *hints,
				      const struct stack_segment *segment, uint64_t offset)
{
	if (hints->length < PREFETCH_FRAMES)
		hints->depths[hints->length++] = segment->size - offset;
	// Where the guess is wrong, small frames are still read from start to end.
	if (offset + PREFETCH_AHEAD + CACHE_LINE_SIZE < segment->size) {
		__builtin_prefetch(segment->bytes + offset + PREFETCH_AHEAD);
		__builtin_prefetch(segment->bytes + offset + PREFETCH_AHEAD + CACHE_LINE_SIZE);
	}
}

static inline void prefetch_hints_apply(const struct prefetch_hints *hints,
					const struct stack_segment *segment)
{
	for (size_t offset = 0; offset < MIN(segment->size, (size_t)PREFETCH_AHEAD);
	     offset += CACHE_LINE_SIZE)
		__builtin_prefetch(segment->bytes + offset);
	for (size_t i = 0; i < hints->length; i++)
		if (hints->depths[i] <= segment->size)
			__builtin_prefetch(segment->bytes + segment->size - hints->depths[i]);
}
