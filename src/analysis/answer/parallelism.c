#include "analysis/answer/parallelism.h"

#include "base/units.h"

enum { MAX_SLOTS = 200, LEAST_TEAM_RATIO = 3, WIDEST_SPREAD = 4 };
#define LEAST_SLOT_NS (10 * NS_PER_MS)
// Numbers of threads that want a CPU at once.
static const double LEAST_ALONE = 0.5, MOST_ALONE = 1.25, LEAST_PARALLEL = 1.5;
// Of wall time: how long a serial phase, the parallel one and the work of a loaded thread must be.
static const double SERIAL_PERCENT = 20, PARALLEL_PERCENT = 10, LOADED_PERCENT = 40;
static const double BULK_PERCENT = 75; // Of a team's CPU time.

// Wall time in equal slots. The sums are of time.
struct slot {
	double running, runnable;
	double own; // Of both, in the program's own code: a runtime's helper threads are no phase.
};

struct slots {
	struct slot all[MAX_SLOTS];
	uint64_t start_ns, length_ns;
};

static size_t slot_at(const struct slots *slots, uint64_t time_ns)
{
	return MIN((time_ns - MIN(time_ns, slots->start_ns)) / slots->length_ns, MAX_SLOTS - 1);
}

static bool is_own_work(const struct evidence *evidence, const struct interval *interval)
{
	return !reason_is_blocked(interval->reason) &&
	       !own_code_is_absent(&evidence->code,
				   interval_entry(&evidence->timelines, interval)->stack);
}

// Spreads an interval's time evenly from `start_ns` to its end.
static void add_to_slots(const struct evidence *evidence, const struct interval *interval,
			 uint64_t start_ns, struct slots *slots)
{
	size_t first = slot_at(slots, start_ns), last = slot_at(slots, interval->end_ns);
	for (size_t i = first; i <= last; i++) {
		uint64_t from_ns = slots->start_ns + i * slots->length_ns;
		double time = (double)interval->time_ns;
		if (first != last)
			time *= (double)(MIN(interval->end_ns, from_ns + slots->length_ns) -
					 MAX(start_ns, from_ns)) /
				(double)(interval->end_ns - start_ns);
		*(interval->reason == WAIT_CPU ? &slots->all[i].runnable :
						 &slots->all[i].running) += time;
		slots->all[i].own += is_own_work(evidence, interval) ? time : 0;
	}
}

static void fill_slots(const struct evidence *evidence, struct slots *slots)
{
	vector_for_each(timeline, &evidence->timelines.all) {
		uint64_t last_sum_ns = 0; // The short waits of a sum came since the sum before.
		vector_for_each(interval, &timeline->intervals) {
			uint64_t start_ns = interval->start_ns;
			if (interval_is_summed(interval)) {
				uint64_t span_ns = MIN(start_ns - last_sum_ns,
						       WIDEST_SPREAD * interval->time_ns);
				last_sum_ns = start_ns;
				start_ns -= MIN(MAX(span_ns, interval->time_ns), start_ns);
			}
			if (!reason_is_blocked(interval->reason))
				add_to_slots(evidence, interval, start_ns, slots);
		}
	}
}

// For how long several threads had work of the program's own.
static uint64_t parallel_ns(const struct slots *slots)
{
	uint64_t sum_ns = 0;
	for (size_t i = 0; i < MAX_SLOTS; i++)
		if (slots->all[i].own / (double)slots->length_ns >= LEAST_PARALLEL)
			sum_ns += slots->length_ns;
	return sum_ns;
}

static void find_crowding(const struct slots *slots, struct parallelism *out)
{
	double weight = 0, wanting = 0, running = 0;
	for (const struct slot *slot = slots->all; slot < slots->all + MAX_SLOTS; slot++) {
		weight += slot->runnable * (double)slots->length_ns;
		wanting += slot->runnable * (slot->running + slot->runnable);
		running += slot->runnable * slot->running;
	}
	if (weight > 0 && wanting / weight >= LEAST_PARALLEL && wanting - running >= weight / 2) {
		out->runnable_threads = wanting / weight;
		out->running_threads = running / weight;
	}
}

// Whether an interval is of the threads and, if one stands out, of the function of a finding.
static bool resembles(const struct evidence *evidence, const struct interval *interval,
		      const struct finding *finding)
{
	const struct timelines *timelines = &evidence->timelines;
	const struct location *location = &finding->location;
	uint32_t function = is_most(location->function_ns, finding->time_ns) ? location->function :
									       location->caller;
	return timelines->all.items[interval_timeline(timelines, interval)].name == finding->name &&
	       (!function ||
		own_code_is_under(&evidence->code, interval_entry(timelines, interval)->stack,
				  function));
}

// A thread that was preempted is still in its phase, so this counts it as running.
static void push_as_running(interval_vector *intervals, const struct interval *interval)
{
	vector_push(intervals, *interval);
	vector_last(intervals)->reason = WAIT_NONE;
}

static void find_serial_phase(const struct evidence *evidence, const struct slots *slots,
			      struct parallelism *out)
{
	SCOPED(vector_release) interval_vector alone = { 0 };
	SCOPED(vector_release) interval_vector together = { 0 };
	vector_for_each(timeline, &evidence->timelines.all) {
		vector_for_each(interval, &timeline->intervals) {
			double threads = slots->all[slot_at(slots, interval->end_ns)].own /
					 (double)slots->length_ns;
			if (is_own_work(evidence, interval) && threads >= LEAST_ALONE &&
			    (threads <= MOST_ALONE || threads >= LEAST_PARALLEL))
				push_as_running(threads <= MOST_ALONE ? &alone : &together,
						interval);
		}
	}
	uint64_t together_ns = 0, same_ns = 0, wall_ns = evidence->timelines.wall_ns;
	if (percent_of(parallel_ns(slots), wall_ns) < PARALLEL_PERCENT)
		return;
	struct finding serial = findings_largest(evidence, &alone);
	vector_for_each(interval, &together) {
		together_ns += interval->time_ns;
		same_ns += resembles(evidence, interval, &serial) ? interval->time_ns : 0;
	}
	// Code that also runs in parallel is no phase: its threads only happened not to overlap.
	if (percent_of(serial.time_ns, wall_ns) < SERIAL_PERCENT ||
	    percent_of(same_ns, together_ns) > SERIAL_PERCENT)
		return;
	out->serial = serial;
	out->parallel_threads = (double)together_ns / (double)parallel_ns(slots);
}

static uint32_t first_function(const struct own_code *code, uint32_t stack)
{
	const struct stack_owner *owner = own_code_owner(code, stack);
	while (owner->depth)
		owner = own_code_caller(code, owner);
	return owner->function;
}

// Whether a thread ran the function that the busiest one did, or was started in the same one.
static bool is_team_mate(const struct evidence *evidence, const struct timeline *timeline,
			 const struct timeline *busiest, uint32_t function, uint32_t first)
{
	if (timeline->thread->process != busiest->thread->process || !timeline->intervals.count ||
	    timeline->intervals.items[0].start_ns >
		    vector_last(&busiest->intervals)->end_ns - busiest->running_ns / 2)
		return false;
	vector_for_each(interval, &timeline->intervals) {
		uint32_t stack = interval_entry(&evidence->timelines, interval)->stack;
		if (own_code_is_under(&evidence->code, stack, function) ||
		    (timeline->name == busiest->name &&
		     first_function(&evidence->code, stack) == first))
			return true;
	}
	return false;
}

static int compare_descending(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)b, *(const uint64_t *)a);
}

static void find_imbalance(const struct evidence *evidence, const struct slots *slots,
			   struct parallelism *out)
{
	const struct timelines *timelines = &evidence->timelines;
	const struct timeline *busiest = timelines->all.items;
	vector_for_each(timeline, &timelines->all)
		if (timeline->running_ns > busiest->running_ns)
			busiest = timeline;
	// Threads that never ran at once are no team.
	if (!parallel_ns(slots) || evidence->code.tasks_move ||
	    percent_of(busiest->running_ns + busiest->runnable_ns, timelines->wall_ns) <
		    LOADED_PERCENT)
		return;
	SCOPED(vector_release) interval_vector work = { 0 };
	vector_for_each(interval, &busiest->intervals)
		if (interval->reason == WAIT_NONE && is_own_work(evidence, interval))
			vector_push(&work, *interval);
	if (!work.count)
		return;
	uint32_t first = first_function(
		&evidence->code, interval_entry(timelines, &work.items[work.count / 2])->stack);
	struct finding loaded = findings_largest(evidence, &work);
	SCOPED(vector_release) u64_vector times = { 0 };
	uint64_t total_ns = 0, bulk_ns = 0;
	vector_for_each(timeline, &timelines->all) {
		if (!is_team_mate(evidence, timeline, busiest, loaded.location.function, first))
			continue;
		vector_push(&times, timeline->running_ns);
		total_ns += timeline->running_ns;
	}
	vector_sort(&times, compare_descending);
	size_t count = 0;
	while (count < times.count && percent_of(bulk_ns, total_ns) < BULK_PERCENT &&
	       (!count || is_most(times.items[count], times.items[0])))
		bulk_ns += times.items[count++];
	bool is_lopsided_pair =
		times.count == 2 && percent_of(times.items[0], total_ns) >= BULK_PERCENT;
	if (!is_most(bulk_ns, total_ns) ||
	    (count * LEAST_TEAM_RATIO > times.count && !is_lopsided_pair))
		return;
	out->team_threads = times.count;
	out->loaded_threads = count;
	out->loaded_percent = percent_of(bulk_ns, total_ns);
	out->loaded = loaded;
}

struct parallelism parallelism_find(const struct evidence *evidence)
{
	struct parallelism found = { 0 };
	struct slots slots = { .start_ns = evidence->profile->start_ns,
			       .length_ns = MAX(evidence->timelines.wall_ns / MAX_SLOTS + 1,
						LEAST_SLOT_NS) };
	fill_slots(evidence, &slots);
	find_crowding(&slots, &found);
	find_imbalance(evidence, &slots, &found);
	if (!found.team_threads)
		find_serial_phase(evidence, &slots, &found);
	return found;
}
