// How long the calls of each function of --span took, and what the slowest of them did.
#pragma once

#include "format/spans.h"
#include "profile/profile.h"

struct slow_call {
	const struct span_call *call;
	uint64_t running_ns, waiting_ns; // They add up to its duration.
	// Where the largest part of its samples was; `cause_ns` is 0 without any.
	uint32_t cause_function;
	enum wait_reason cause_reason;
	uint64_t cause_ns;
};

// The calls that took from `from_ns` up to twice that.
struct span_bar {
	uint64_t from_ns, calls;
};

struct span_summary {
	const struct span_function *function;
	uint64_t timed_calls; // Those that returned. The figures below are theirs.
	uint64_t p50_ns, p90_ns, p99_ns, p999_ns, max_ns;
	VECTOR(struct span_bar)
	histogram; // Without gaps, from the first that has a call to the last.
	VECTOR(struct slow_call) slowest; // From the slowest down; none lies inside another.
};
typedef VECTOR(struct span_summary) span_summary_vector;

// Appends one for each function. The profile must have stacks and its timeline.
void spans_summarize(const struct profile *profile, span_summary_vector *summaries);
void span_summaries_deinit(span_summary_vector *summaries); // Usable as a guard.
