// How long a program's requests and timed calls took, and in how long a one each sample was taken.
#pragma once

#include "view/summary/summary.h"

// Bin N holds the durations from 2^(N-1) ns up to twice that. Bin 0 stands for none.
enum { LATENCY_BINS = 65 };

struct page_histogram {
	char *function; // Whose calls were timed; NULL for a server's requests.
	uint64_t median_ns, longest_ns;
	uint64_t counts[LATENCY_BINS];
	uint8_t *bins; // For each of the profile's moments.
};
typedef VECTOR(struct page_histogram) page_histograms;

// Appends one for each function of --span, and then one for the requests if they can be told apart.
void page_histograms_find(const struct summary *summary, page_histograms *histograms);
void page_histograms_deinit(page_histograms *histograms);
