// When each sample was taken: for the timeline, and for the weights of a range of time. The weights
// of the whole recording do not depend on these, so they may be rounded and thinned.
#pragma once

#include "view/page/stacks.h"

// The step in which the page counts time.
uint64_t page_tick_ns(const struct profile *profile);

// Appends the columns. With `thinning` above 1, each moment stands for about that many samples of
// typical weight; heavier ones, such as long waits, are all kept. Call page_stacks_put first.
void page_moments_put(struct buffer *out, const struct page_stacks *stacks,
		      const page_histograms *histograms, unsigned thinning);
