// What the BPF program for spans and its loader share. Both sides are compiled from it.
#pragma once

#include <stdbool.h>

#include "format/span_buckets.h"
#include "kernel/probe/call_bound.h"

enum { TIMED_FUNCTIONS = 8, MAX_OPEN_CALLS = 1 << 16, CALL_RING_BYTES = 4 << 20 };

// A probe's cookie.
union span_probe {
	uint64_t cookie;
	struct {
		uint32_t file_offset;
		uint8_t roles, frame_words, condition; // These four as in struct call_bound.
		uint8_t function : 7, is_go : 1;
	};
};

struct timed_function {
	// A call that takes longer is reported, as it is among the slowest so far.
	uint64_t slow_ns;
	struct span_totals totals;
};

struct reported_call {
	uint64_t start_ns, duration_ns, goroutine;
	int32_t pid, tid;
	uint32_t function;
	bool may_have_samples; // Else it is only slow.
};
