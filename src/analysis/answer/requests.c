#include "analysis/answer/requests.h"

#include "analysis/answer/wait_chains.h"
#include "base/units.h"

enum {
	LEAST_REQUESTS = 20,
	SLOW_FACTOR = 5, // A slow request takes this many times as long as the usual one.
	RARE_FACTOR =
		4, // What only slow ones do has this many times the share that it usually has.
	LEAST_CPU_STALLS = 3,
};
#define LEAST_SLOW_NS (5 * NS_PER_MS) // Fewer samples than this takes say nothing.
#define NOTABLE_NS (20 * NS_PER_MS) // One request this slow is worth a line, however rare.
static const double LEAST_BUSY_PERCENT = 5; // Shorter ones must add up to this.

struct stretch {
	const struct interval *intervals;
	size_t count;
	uint64_t start_ns, end_ns;
	uint64_t length_ns, runnable_ns;
};
typedef VECTOR(struct stretch) stretch_vector;

struct comparison {
	const struct evidence *evidence;
	const struct pools *pools;
	stretch_vector stretches;
	bool with_cpu; // Waits for a CPU make a stretch slow.
	uint64_t threshold_ns;
	interval_vector slow, usual;
	// What marks the cause's intervals: a reason, and for a wait its site, else a function.
	enum wait_reason reason;
	uint64_t site;
	uint32_t function;
};

static void comparison_deinit(struct comparison *comparison)
{
	vector_deinit(&comparison->stretches);
	vector_deinit(&comparison->slow);
	vector_deinit(&comparison->usual);
}

// Returns how many of the stretches are not one request.
static size_t cut_stretches(struct comparison *comparison, const struct timeline *timeline)
{
	size_t inexact = 0;
	const struct interval *last = NULL;
	vector_for_each(wait, &timeline->intervals) {
		if (!pools_looping(comparison->pools, &comparison->evidence->timelines, wait))
			continue;
		if (last && !interval_entry(&comparison->evidence->timelines, last)->unfinished) {
			struct stretch stretch = { last + 1, wait - last - 1, last->end_ns,
						   MAX(wait->start_ns, last->end_ns) };
			stretch.length_ns = stretch.end_ns - stretch.start_ns;
			for (const struct interval *part = last + 1; part < wait; part++)
				stretch.runnable_ns += part->reason == WAIT_CPU ? part->time_ns : 0;
			vector_push(&comparison->stretches, stretch);
			inexact += interval_is_summed(wait) ||
				   interval_entry(&comparison->evidence->timelines, last)
						   ->waker_kind == WAKER_TIMER;
		}
		last = wait;
	}
	return inexact;
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

// Sorts the times.
static uint64_t median(u64_vector *times)
{
	vector_sort(times, compare_times);
	return times->count ? times->items[times->count / 2] : 0;
}

static uint64_t counted_ns(const struct comparison *comparison, const struct stretch *stretch)
{
	return stretch->length_ns -
	       (comparison->with_cpu ? 0 : MIN(stretch->runnable_ns, stretch->length_ns));
}

static void split_slow_from_usual(struct comparison *comparison)
{
	SCOPED(vector_release) u64_vector times = { 0 };
	vector_for_each(stretch, &comparison->stretches)
		vector_push(&times, counted_ns(comparison, stretch));
	uint64_t usual_ns = median(&times);
	comparison->threshold_ns = MAX(usual_ns * SLOW_FACTOR, usual_ns + LEAST_SLOW_NS);
	comparison->slow.count = comparison->usual.count = 0;
	vector_for_each(stretch, &comparison->stretches) {
		bool is_slow = counted_ns(comparison, stretch) >= comparison->threshold_ns;
		interval_vector *side = is_slow ? &comparison->slow : &comparison->usual;
		for (size_t i = 0; i < stretch->count; i++)
			if (comparison->with_cpu || stretch->intervals[i].reason != WAIT_CPU)
				vector_push(side, stretch->intervals[i]);
	}
}

static bool is_cause(const struct comparison *comparison, const struct interval *interval)
{
	const struct evidence *evidence = comparison->evidence;
	if (interval->reason != comparison->reason)
		return false;
	if (reason_is_blocked(interval->reason))
		return comparison->pools->sites[interval->entry] == comparison->site;
	return interval->reason == WAIT_CPU ||
	       own_code_is_under(&evidence->code,
				 interval_entry(&evidence->timelines, interval)->stack,
				 comparison->function);
}

// The outermost own function that has much of the slow stretches' running time and little of the
// usual ones'; or 0.
static uint32_t find_rare_function(const struct comparison *comparison,
				   const struct finding *running)
{
	const struct evidence *evidence = comparison->evidence;
	SCOPED(tally_deinit) struct tally slow = { 0 };
	SCOPED(tally_deinit) struct tally usual = { 0 };
	tally_callers(evidence, running->intervals, running->interval_count, &slow);
	tally_callers(evidence, comparison->usual.items, comparison->usual.count, &usual);
	SCOPED(tally_deinit) struct tally outermost = { 0 };
	for (size_t i = 0; i < running->interval_count; i++) {
		const struct interval *interval = &running->intervals[i];
		uint32_t rare = 0;
		for (const struct stack_owner *owner =
			     own_code_owner(&evidence->code,
					    interval_entry(&evidence->timelines, interval)->stack);
		     owner; owner = own_code_caller(&evidence->code, owner))
			if (percent_of(tally_get(&slow, owner->function), slow.total_ns) >
			    RARE_FACTOR *
				    percent_of(tally_get(&usual, owner->function), usual.total_ns))
				rare = owner->function;
		if (rare)
			tally_add(&outermost, rare, interval->time_ns);
	}
	// With few samples of the usual ones, any function is rare in them.
	return usual.total_ns >= LEAST_SLOW_NS &&
			       outermost.leader_ns > slow.total_ns / RARE_FACTOR ?
		       outermost.leader :
		       0;
}

// A wait sets slow stretches apart if usual ones hardly have it, or if it is long each time.
// Otherwise a slow stretch is only many requests in a row.
static bool wait_stands_out(const struct comparison *comparison, const struct finding *wait,
			    uint64_t slow_ns)
{
	uint64_t usual_ns = 0, usual_wait_ns = 0, long_ns = 0;
	vector_for_each(interval, &comparison->usual) {
		usual_ns += interval->time_ns;
		usual_wait_ns += is_cause(comparison, interval) ? interval->time_ns : 0;
	}
	for (size_t i = 0; i < wait->interval_count; i++)
		if (is_most(wait->intervals[i].time_ns, comparison->threshold_ns))
			long_ns += wait->intervals[i].time_ns;
	return is_most(long_ns, wait->time_ns) ||
	       percent_of(wait->time_ns, slow_ns) >
		       RARE_FACTOR * percent_of(usual_wait_ns, usual_ns);
}

static bool choose_cause(struct comparison *comparison)
{
	SCOPED(vector_release) finding_vector findings = { 0 };
	uint64_t slow_ns =
		findings_group(comparison->evidence, &comparison->slow, RARE_FACTOR, &findings);
	vector_for_each(finding, &findings) {
		comparison->reason = finding->reason;
		comparison->site = comparison->pools->sites[finding->intervals->entry];
		if (finding->time_ns > slow_ns / RARE_FACTOR &&
		    (finding->reason == WAIT_NONE ?
			     (comparison->function = find_rare_function(comparison, finding)) :
			     wait_stands_out(comparison, finding, slow_ns)))
			return true;
	}
	return false;
}

// How much of the time of some intervals may lie outside the stretch that they were reported in. A
// sum of short waits began before it. Short waits for a CPU are a full machine, and never a stall.
static uint64_t doubtful_ns(const struct interval *intervals, size_t count)
{
	uint64_t most_ns = 0;
	for (const struct interval *wait = intervals; wait < intervals + count; wait++)
		if (interval_is_summed(wait))
			most_ns = wait->reason == WAIT_CPU ? most_ns + wait->time_ns :
							     MAX(most_ns, wait->time_ns);
	return most_ns;
}

// Measures the slow stretches that are mostly the cause, and collects its intervals in them.
static void measure_slow(const struct comparison *comparison, struct requests *out,
			 interval_vector *cause)
{
	SCOPED(vector_release) u64_vector times = { 0 };
	vector_for_each(stretch, &comparison->stretches) {
		if (counted_ns(comparison, stretch) < comparison->threshold_ns)
			continue;
		size_t before = cause->count;
		uint64_t cause_ns = 0;
		for (size_t i = 0; i < stretch->count; i++) {
			if (is_cause(comparison, &stretch->intervals[i])) {
				vector_push(cause, stretch->intervals[i]);
				cause_ns += stretch->intervals[i].time_ns;
			}
		}
		if (!cause_ns ||
		    !is_most(cause_ns - doubtful_ns(&cause->items[before], cause->count - before),
			     counted_ns(comparison, stretch))) {
			cause->count = before;
			continue;
		}
		vector_push(&times, out->are_merged ? cause_ns : stretch->length_ns);
		if (*vector_last(&times) > out->slow_longest_ns) {
			out->slow_longest_ns = *vector_last(&times);
			out->slowest_start_ns = stretch->start_ns;
			out->slowest_end_ns = stretch->end_ns;
		}
	}
	out->slow_count = times.count;
	out->slow_usual_ns = median(&times);
}

static bool explain_slow(struct comparison *comparison, uint64_t busy_ns, struct requests *out)
{
	split_slow_from_usual(comparison);
	if (!choose_cause(comparison))
		return false;
	struct requests explained = *out;
	SCOPED(vector_release) interval_vector intervals = { 0 };
	measure_slow(comparison, &explained, &intervals);
	explained.cause = findings_largest(comparison->evidence, &intervals);
	if (reason_is_blocked(comparison->reason))
		explained.holder = wait_chains_find_holder(comparison->evidence, intervals.items,
							   intervals.count);
	if (comparison->reason == WAIT_NONE &&
	    explained.cause.location.function != comparison->function)
		explained.cause.location.caller = comparison->function;
	bool matters = explained.slow_longest_ns >= NOTABLE_NS ||
		       percent_of(explained.cause.time_ns, busy_ns) >= LEAST_BUSY_PERCENT;
	if (!matters ||
	    explained.slow_count < (comparison->reason == WAIT_CPU ? LEAST_CPU_STALLS : 1))
		return false;
	*out = explained;
	return true;
}

struct requests requests_compare(const struct evidence *evidence, const struct pools *pools,
				 const struct pool *pool, bool blame_cpu)
{
	SCOPED(comparison_deinit) struct comparison comparison = { evidence, pools };
	size_t inexact = 0;
	vector_for_each(id, &pool->timelines)
		inexact += cut_stretches(&comparison, &evidence->timelines.all.items[*id]);
	if (comparison.stretches.count < LEAST_REQUESTS || pool->loop_is_sleep)
		return (struct requests){ 0 };
	SCOPED(vector_release) u64_vector times = { 0 };
	vector_for_each(stretch, &comparison.stretches)
		vector_push(&times, stretch->length_ns);
	struct requests requests = { .count = times.count,
				     .are_merged = evidence->code.tasks_move ||
						   inexact > times.count / RARE_FACTOR,
				     .usual_ns = median(&times) };
	requests.longest_ns = *vector_last(&times);
	vector_for_each(stretch, &comparison.stretches)
		vector_push(&requests.all, (struct request){ interval_timeline(&evidence->timelines,
									       stretch->intervals),
							     stretch->start_ns, stretch->end_ns });
	uint64_t busy_ns = pool->time_ns - pool->loop_ns;
	if (!explain_slow(&comparison, busy_ns, &requests) && blame_cpu) {
		comparison.with_cpu = true;
		explain_slow(&comparison, busy_ns, &requests);
	}
	return requests;
}
