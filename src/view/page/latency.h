// How long a program's requests took, and in how long a one each sample was taken.
#pragma once

#include "analysis/answer/answer.h"

// Bin N holds the durations from 2^(N-1) ns up to twice that. Bin 0 stands for no request.
enum { LATENCY_BINS = 65 };

// A zeroed one is empty.
struct page_latency {
	const char *function; // Whose calls were timed; NULL for a server's requests.
	uint64_t counts[LATENCY_BINS];
	uint8_t *bins; // For each of the profile's moments. NULL if there is no histogram.
};

void page_latency_init(struct page_latency *latency, const struct profile *profile,
		       const struct answer *answer);
