// The buckets of a histogram of durations. Each power of two has 32, so a bucket's middle is within
// 1.6% of all that it holds. Files store their numbers, and BPF is compiled from this too.
#pragma once

#include <stdint.h>

enum { SPAN_BUCKET_BITS = 5, SPAN_BUCKETS = 42 << SPAN_BUCKET_BITS }; // Up to 19 hours.

static inline uint64_t span_bucket(uint64_t duration_ns)
{
	// BPF has no instruction to find the highest bit, and its verifier is slow over branches.
	uint64_t shift = 0, rest = duration_ns >> SPAN_BUCKET_BITS;
	for (uint64_t step = 32; step; step /= 2) {
		uint64_t taken = step & -(-(rest >> step) >> 63);
		rest >>= taken;
		shift += taken;
	}
	uint64_t bucket = (shift << SPAN_BUCKET_BITS) + (duration_ns >> shift);
	return bucket < SPAN_BUCKETS ? bucket : SPAN_BUCKETS - 1;
}

// The shortest duration in a bucket.
static inline uint64_t span_bucket_floor_ns(uint64_t bucket)
{
	uint64_t shift = bucket >> SPAN_BUCKET_BITS ? (bucket >> SPAN_BUCKET_BITS) - 1 : 0;
	return (bucket - (shift << SPAN_BUCKET_BITS)) << shift;
}

// What is known of all calls of one function.
struct span_totals {
	uint64_t calls; // Those that began. The buckets hold those that also returned.
	uint64_t cut_calls; // Timed only up to a tail call that could not be followed.
	uint64_t unlisted_calls; // Counted, but their span_call was lost.
	uint64_t total_ns, max_ns;
	uint64_t buckets[SPAN_BUCKETS];
};
