// The calls that --span timed. Every call is in its function's totals. A call is also listed by
// itself if a sample may lie in it, or if it is among the slowest.
#pragma once

#include "format/records/record.h"
#include "format/span_buckets.h"

enum { MAX_SPAN_FUNCTIONS = 8, MAX_SPAN_NAME = 4096 };

// Calls that were not seen at all. Stored in files, as bits.
enum span_gap {
	SPAN_GAP_INLINED = 1 << 0, // Of copies that were inlined.
	SPAN_GAP_CHILDREN = 1 << 1, // In processes that started during the recording.
};

struct span_function {
	char *name;
	uint32_t gaps;
	struct span_totals totals;
};

struct span_call {
	const struct span_function *function;
	int32_t pid;
	int32_t tid; // 0 if it returned on another thread than it began on.
	uint64_t goroutine; // Its address, or 0 outside Go.
	uint64_t start_ns, duration_ns;
};

// Whether `other` lies inside `call`, on the same thread or goroutine.
bool span_call_covers(const struct span_call *call, const struct span_call *other);

// From this time on, the thread's samples are of this goroutine.
struct goroutine_switch {
	int32_t tid;
	uint64_t time_ns, goroutine;
};

// Each appends a SPAN record. The totals of a function's records add up.
void span_encode_totals(const struct span_function *function, struct buffer *out);
void span_encode_call(const struct span_call *call, struct buffer *out);
void span_encode_switch(const struct goroutine_switch *switched, struct buffer *out);
// False for any other record. It leaves `function` NULL.
bool span_decode_call(const struct record *record, struct span_call *out);

struct span_set {
	VECTOR(struct span_function *) functions;
	VECTOR(struct span_call) calls;
	VECTOR(const struct span_call *) outermost;
	VECTOR(struct goroutine_switch) switches;
};

struct source;

// A call is known only at its end, after its samples. So this reads a source of its own to the end,
// or as far as it can be read.
struct span_set *span_set_read(struct source *source);
void span_set_destroy(struct span_set *set); // Accepts NULL.

// Whether a thread was in a call at some moment.
bool span_set_is_in_call(const struct span_set *set, const struct span_call *call, int32_t pid,
			 int32_t tid, uint64_t time_ns);
// The outermost call that it was in, or NULL.
const struct span_call *span_set_find(const struct span_set *set, int32_t pid, int32_t tid,
				      uint64_t time_ns);
