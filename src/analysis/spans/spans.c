#include "analysis/spans/spans.h"

#include "base/containers/search.h"
#include "profile/own_function.h"

enum { SLOWEST_CALLS = 5 };

// The middle of the bucket that holds the call of that rank.
static uint64_t percentile_ns(const struct span_summary *summary, double share)
{
	const struct span_totals *totals = &summary->function->totals;
	uint64_t seen = 0;
	for (uint64_t bucket = 0; summary->timed_calls && bucket < SPAN_BUCKETS; bucket++) {
		seen += totals->buckets[bucket];
		if ((double)seen >= share * (double)summary->timed_calls)
			return MIN(
				(span_bucket_floor_ns(bucket) + span_bucket_floor_ns(bucket + 1)) /
					2,
				summary->max_ns);
	}
	return 0;
}

static void add_up_buckets(struct span_summary *summary)
{
	const struct span_totals *totals = &summary->function->totals;
	for (uint64_t bucket = 0; bucket < SPAN_BUCKETS; bucket++) {
		if (!totals->buckets[bucket])
			continue;
		uint64_t floor_ns = MAX(span_bucket_floor_ns(bucket), (uint64_t)1);
		if (!summary->histogram.count)
			vector_add(&summary->histogram)->from_ns =
				UINT64_C(1) << (63 - __builtin_clzll(floor_ns));
		for (uint64_t next_ns;
		     (next_ns = 2 * vector_last(&summary->histogram)->from_ns) <= floor_ns;)
			vector_add(&summary->histogram)->from_ns = next_ns;
		vector_last(&summary->histogram)->calls += totals->buckets[bucket];
		summary->timed_calls += totals->buckets[bucket];
		// A later part of a recording may not list its own slowest call.
		summary->max_ns = MAX(totals->max_ns, floor_ns);
	}
}

static size_t first_moment_from(const struct profile *profile, uint64_t time_ns)
{
	return partition_point(i, profile->moments.count,
			       profile->moments.items[i].time_ns < time_ns);
}

static struct slow_call explain_call(const struct profile *profile, const struct span_call *call)
{
	struct slow_call slow = { call };
	SCOPED(id_map_deinit) struct id_map causes = { 0 };
	for (size_t i = first_moment_from(profile, call->start_ns);
	     i < profile->moments.count &&
	     profile->moments.items[i].time_ns - call->start_ns <= call->duration_ns;
	     i++) {
		const struct profile_moment *moment = &profile->moments.items[i];
		const struct profile_entry *entry = &profile->entries.items[moment->entry];
		const struct profile_thread *thread = &profile->threads.items[entry->thread];
		if (!span_set_is_in_call(profile->recording->spans, call, thread->pid, thread->tid,
					 moment->time_ns))
			continue;
		// A sample also stands for some time before the call, if it comes early in that.
		uint64_t time_ns = MIN(profile_time_ns(profile, entry, moment->period),
				       moment->time_ns - call->start_ns);
		*(entry->reason ? &slow.waiting_ns : &slow.running_ns) += time_ns;
		uint32_t function = profile_own_function(profile, entry->stack);
		uint64_t sum_ns =
			id_map_put(&causes, (uint64_t)function << 8 | entry->reason)->number +=
			time_ns;
		if (sum_ns > slow.cause_ns) {
			slow.cause_ns = MIN(sum_ns, call->duration_ns);
			slow.cause_function = function;
			slow.cause_reason = entry->reason;
		}
	}
	// Waits are timed, and running is only sampled. But a goroutine waits on no thread.
	if (profile_waiting_event(profile) && call->tid && !call->goroutine)
		slow.running_ns = call->duration_ns - MIN(slow.waiting_ns, call->duration_ns);
	slow.running_ns = MIN(slow.running_ns, call->duration_ns);
	slow.waiting_ns = call->duration_ns - slow.running_ns;
	return slow;
}

static int compare_durations(const void *left, const void *right)
{
	const struct span_call *const *a = left, *const *b = right;
	return COMPARE((*b)->duration_ns, (*a)->duration_ns);
}

static void find_slowest(const struct profile *profile, struct span_summary *summary)
{
	SCOPED(vector_release) VECTOR(const struct span_call *) calls = { 0 };
	// The set has each caller's calls by their starts, so an inner one follows its outer one.
	vector_for_each(call, &profile->recording->spans->calls)
		if (call->function == summary->function &&
		    !(calls.count && span_call_covers(*vector_last(&calls), call)))
			vector_push(&calls, call);
	vector_sort(&calls, compare_durations);
	for (size_t i = 0; i < MIN(calls.count, (size_t)SLOWEST_CALLS); i++)
		vector_push(&summary->slowest, explain_call(profile, calls.items[i]));
}

void spans_summarize(const struct profile *profile, span_summary_vector *summaries)
{
	if (!profile->recording->spans)
		return;
	vector_for_each(function, &profile->recording->spans->functions) {
		struct span_summary *summary = vector_add(summaries);
		summary->function = *function;
		add_up_buckets(summary);
		summary->p50_ns = percentile_ns(summary, 0.5);
		summary->p90_ns = percentile_ns(summary, 0.9);
		summary->p99_ns = percentile_ns(summary, 0.99);
		summary->p999_ns = percentile_ns(summary, 0.999);
		find_slowest(profile, summary);
	}
}

void span_summaries_deinit(span_summary_vector *summaries)
{
	vector_for_each(summary, summaries) {
		vector_deinit(&summary->histogram);
		vector_deinit(&summary->slowest);
	}
	vector_deinit(summaries);
}
