#include "analysis/answer/wait_chains.h"

#include "analysis/answer/critical_path.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/own_function.h"

// Chains are followed at this many instants, spaced evenly over the wait's time.
enum { PROBES = 2000, MAX_CHAIN = 64, LOOK_AHEAD = 256, LEAST_HANDOVERS = 8 };
// In a storm one wait is reported for many, so it takes this many intervals to hold their share.
enum { LOOK_BACK = 256 };
enum { LEAST_BLOCKED_PART = 4 };
// Owners are not all read at one instant, so brief waits can seem to form a cycle.
#define LEAST_DEADLOCK_NS (50 * NS_PER_MS)
// What a thread did further from an instant than this says nothing about that instant.
#define NEAR_NS (20 * NS_PER_MS)

static uint32_t mutex_owner(const struct timelines *timelines, const struct interval *wait)
{
	int32_t tid = entry_object(timelines->profile, interval_entry(timelines, wait)).owner_tid;
	const struct id_entry *owner = tid && reason_is_blocked(wait->reason) ?
					       id_map_find(&timelines->of_tid, (uint32_t)tid) :
					       NULL;
	return owner ? owner->number : 0;
}

// A thread that waits again after each timeout is waiting for whoever ends the last of those waits.
static uint32_t eventual_waker(const struct timelines *timelines, const struct interval *wait)
{
	const struct profile_entry *entry = interval_entry(timelines, wait);
	if (wait->reason != WAIT_LOCK || entry->waker_kind != WAKER_TIMER)
		return 0;
	const struct timeline *timeline = &timelines->all.items[interval_timeline(timelines, wait)];
	size_t first = timeline_count_before(timeline, wait->end_ns);
	for (size_t i = first; i < MIN(first + LOOK_AHEAD, timeline->intervals.count); i++) {
		const struct interval *next = &timeline->intervals.items[i];
		const struct profile_entry *again = interval_entry(timelines, next);
		if (reason_is_blocked(next->reason) && again->waker_kind != WAKER_TIMER)
			return again->stack == entry->stack ? interval_waker(timelines, next) : 0;
	}
	return 0;
}

// The interval that covers an instant, or else the nearest sample, or NULL.
static const struct interval *interval_at(const struct timeline *timeline, uint64_t time_ns)
{
	size_t before = timeline_count_before(timeline, time_ns);
	const struct interval *next =
		before < timeline->intervals.count ? &timeline->intervals.items[before] : NULL;
	if (next && (next->start_ns < time_ns ||
		     (next->start_ns == next->end_ns && next->end_ns - time_ns < NEAR_NS)))
		return next;
	const struct interval *last = before ? &timeline->intervals.items[before - 1] : NULL;
	return last && last->start_ns == last->end_ns && time_ns - last->end_ns < NEAR_NS ? last :
											    NULL;
}

// The function that a lock was held in, or 0. For a mutex it is the one that released it. Any other
// futex is taken for a lock if a function both waits for it and wakes it, through different calls.
static uint32_t critical_function(const struct evidence *evidence, const struct interval *wait)
{
	const struct own_code *code = &evidence->code;
	const struct profile_entry *entry = interval_entry(&evidence->timelines, wait);
	if (entry_awaits_mutex(evidence->profile, entry))
		return own_code_waiter(code, entry->waker_stack)->function;
	const struct stack_owner *releaser = own_code_owner(code, entry->waker_stack),
				 *shared = releaser;
	while (shared && !own_code_is_under(code, entry->stack, shared->function))
		shared = own_code_caller(code, shared);
	return wait->reason == WAIT_LOCK && shared && shared != releaser && shared->depth ?
		       shared->function :
		       0;
}

// A lock that is held for about a sampling period or less is released between two samples, and the
// nearest may be of other work. This finds a recent one inside the function that held it.
static const struct interval *sample_under(const struct evidence *evidence,
					   const struct timeline *holder, uint32_t function,
					   uint64_t until_ns)
{
	const struct interval *found = NULL;
	uint64_t total_ns = 0;
	size_t end = timeline_count_before(holder, until_ns);
	for (size_t i = end - MIN(end, LOOK_BACK); i < end; i++) {
		const struct interval *interval = &holder->intervals.items[i];
		const struct profile_entry *entry = interval_entry(&evidence->timelines, interval);
		// Waking the next thread comes after the release.
		bool wakes = text_starts_with(entry_object(evidence->profile, entry).syscall ?: "",
					      "futex");
		if (interval->reason == WAIT_LOCK || interval->reason == WAIT_CPU || wakes ||
		    !own_code_is_under(&evidence->code, entry->stack, function))
			continue;
		// Each is drawn by its time. Always taking the last would favour the function's
		// end.
		// A short wait overlaps only a little of a long one.
		uint64_t weight_ns = interval->start_ns < interval->end_ns ?
					     MIN(interval->time_ns, NS_PER_MS) :
					     interval->time_ns;
		total_ns += weight_ns;
		if (hash_mix(until_ns, i) % total_ns < weight_ns)
			found = interval;
	}
	return found;
}

// An interpreter's lock is awaited with timeouts, and held by whichever thread of the process runs.
static const struct interval *running_sibling(const struct timelines *timelines, uint32_t waiter,
					      uint64_t time_ns)
{
	uint32_t process = timelines->all.items[waiter].thread->process;
	const struct interval *found = NULL;
	vector_for_each(timeline, &timelines->all) {
		const struct interval *interval = timeline->thread->process == process ?
							  interval_at(timeline, time_ns) :
							  NULL;
		if (interval && timeline != &timelines->all.items[waiter] &&
		    !reason_is_blocked(interval->reason) &&
		    (!found || interval->reason == WAIT_NONE))
			found = interval;
	}
	return found;
}

// What the chain from a wait ends in at an instant, or NULL if that is not known.
static const struct interval *follow(const struct evidence *evidence, const struct interval *wait,
				     uint64_t time_ns)
{
	const struct timelines *timelines = &evidence->timelines;
	uint32_t waiter = interval_timeline(timelines, wait);
	for (int length = 0; wait && length < MAX_CHAIN; length++) {
		if (wait->reason == WAIT_GIL)
			return running_sibling(timelines, interval_timeline(timelines, wait),
					       time_ns);
		uint32_t next = interval_waker(timelines, wait)	     ?:
					mutex_owner(timelines, wait) ?:
					eventual_waker(timelines, wait);
		// A disk's waits are ended by whichever thread its interrupt lands on.
		if (!next || wait->reason == WAIT_DISK)
			return length ? wait : NULL;
		if (next == waiter)
			return NULL;
		const struct timeline *holder = &timelines->all.items[next];
		const struct interval *meanwhile = interval_at(holder, time_ns);
		bool is_vague = wait->start_ns == wait->end_ns ||
				(meanwhile && meanwhile->start_ns > wait->end_ns);
		uint32_t function = is_vague ? critical_function(evidence, wait) : 0;
		if (function)
			return sample_under(evidence, holder, function, wait->end_ns);
		wait = meanwhile;
	}
	return NULL;
}

// Tells the system calls of one function from all others; 0 outside a call.
static uint64_t call_site(const struct evidence *evidence, const struct interval *interval)
{
	const struct profile_entry *entry = interval_entry(&evidence->timelines, interval);
	const char *syscall = entry_object(evidence->profile, entry).syscall;
	return syscall ? hash_mix((uintptr_t)syscall,
				  own_code_owner(&evidence->code, entry->stack)->function) :
			 0;
}

// A call such as fsync blocks, runs and waits for a CPU in turns, and the threads behind it wait
// for all of that. So a call that waits for the disk for much of its time counts as blocked
// throughout.
static void merge_disk_calls(const struct evidence *evidence, interval_vector *ends)
{
	SCOPED(tally_deinit) struct tally whole = { 0 };
	SCOPED(tally_deinit) struct tally blocked = { 0 };
	SCOPED(id_map_deinit) struct id_map examples = { 0 };
	vector_for_each(end, ends) {
		uint64_t site = call_site(evidence, end);
		tally_add(&whole, site, end->time_ns);
		if (site && end->reason == WAIT_DISK) {
			tally_add(&blocked, site, end->time_ns);
			id_map_put(&examples, site)->pointer = end;
		}
	}
	vector_for_each(end, ends) {
		uint64_t site = call_site(evidence, end);
		if (!reason_is_blocked(end->reason) &&
		    tally_get(&blocked, site) > tally_get(&whole, site) / LEAST_BLOCKED_PART)
			*end = *(const struct interval *)id_map_get(&examples, site);
	}
}

struct finding wait_chains_find_holder(const struct evidence *evidence,
				       const struct interval *waits, size_t count)
{
	SCOPED(vector_release) interval_vector ends = { 0 };
	uint64_t total_ns = 0;
	for (size_t i = 0; i < count; i++)
		total_ns += waits[i].time_ns;
	uint64_t step_ns = total_ns / PROBES + 1, offset_ns = step_ns / 2;
	for (const struct interval *interval = waits; interval < waits + count; interval++) {
		for (; offset_ns < interval->time_ns; offset_ns += step_ns) {
			uint64_t time_ns = MIN(interval->start_ns + offset_ns, interval->end_ns);
			const struct interval *end = follow(evidence, interval, time_ns);
			if (!end)
				continue;
			vector_push(&ends, *end);
			vector_last(&ends)->time_ns = step_ns;
		}
		offset_ns -= interval->time_ns;
	}
	merge_disk_calls(evidence, &ends);
	return findings_largest(evidence, &ends);
}

struct finding wait_chains_find_queue(const struct evidence *evidence, const struct finding *busy)
{
	const struct timelines *timelines = &evidence->timelines;
	SCOPED(tally_deinit) struct tally threads = { 0 };
	for (size_t i = 0; i < busy->interval_count; i++)
		tally_add(&threads, interval_timeline(timelines, &busy->intervals[i]),
			  busy->intervals[i].time_ns);
	SCOPED(vector_release) interval_vector waits = { 0 };
	for (uint32_t id = 1;
	     is_most(threads.leader_ns, timelines->wall_ns) && id < timelines->all.count; id++)
		vector_for_each(interval, &timelines->all.items[id].intervals)
			if ((interval->reason == WAIT_LOCK || interval->reason == WAIT_PIPE) &&
			    interval_waker(timelines, interval) == threads.leader &&
			    !interval_is_join(timelines, interval) &&
			    // A single wait for all of the time is for the thread's result.
			    !is_most(interval->time_ns, timelines->wall_ns))
				vector_push(&waits, *interval);
	struct finding queue = findings_largest(evidence, &waits);
	return waits.count >= LEAST_HANDOVERS && is_most(queue.time_ns, timelines->wall_ns) ?
		       queue :
		       (struct finding){ 0 };
}

// A wait of the program's own, and not of a tool of the system such as make or a shell.
static bool is_worth_naming(const struct evidence *evidence, const struct interval *wait)
{
	const struct stack_owner *owner =
		own_code_waiter(&evidence->code, interval_entry(&evidence->timelines, wait)->stack);
	const struct profile_function *function =
		&evidence->profile->functions.items[owner->function];
	return own_code_has_name(&evidence->code, owner) && !function_is_plumbing(function) &&
	       !text_starts_with(function->binary->path, "/usr/bin/") &&
	       !text_starts_with(function->binary->path, "/bin/");
}

// The waits of a chain at an instant, for as long as it stays in the process where it starts.
// Appends the first and the last that are worth naming, each with the time `weight_ns`.
static void take_chain_in_process(const struct evidence *evidence, uint32_t id, uint64_t time_ns,
				  uint64_t weight_ns, interval_vector ends[2])
{
	const struct timeline *all = evidence->timelines.all.items;
	const struct interval *found[2] = { 0 };
	uint32_t process = all[id].thread->process;
	for (int length = 0; length < MAX_CHAIN && all[id].thread->process == process; length++) {
		const struct interval *wait = interval_at(&all[id], time_ns);
		if (!wait || !reason_is_blocked(wait->reason))
			break;
		if (is_worth_naming(evidence, wait)) {
			found[0] = found[0] ?: wait;
			found[1] = wait;
		}
		id = interval_waker(&evidence->timelines, wait);
	}
	for (int end = 0; found[0] && end < 2; end++) {
		vector_push(&ends[end], *found[end]);
		vector_last(&ends[end])->time_ns = weight_ns;
	}
}

struct finding wait_chains_find_asker(const struct evidence *evidence, uint32_t root,
				      const struct finding *finding)
{
	const struct timelines *timelines = &evidence->timelines;
	interval_vector ends[2] = { 0 };
	for (const struct interval *interval = finding->intervals;
	     interval < finding->intervals + finding->interval_count; interval++)
		if (timelines->all.items[interval_timeline(timelines, interval)].thread->process !=
		    timelines->all.items[root].thread->process)
			take_chain_in_process(evidence, root,
					      interval->end_ns -
						      (interval->end_ns - interval->start_ns) / 2,
					      interval->time_ns, ends);
	struct finding first = findings_largest(evidence, &ends[0]);
	struct finding last = findings_largest(evidence, &ends[1]);
	vector_deinit(&ends[0]);
	vector_deinit(&ends[1]);
	if (!is_most(last.time_ns, finding->time_ns))
		return (struct finding){ 0 };
	if (first.location.function != last.location.function &&
	    is_most(first.time_ns, finding->time_ns))
		last.location.caller = first.location.function;
	last.threads = 1; // However many did so in turn.
	return last;
}

// The wait in which a thread was stuck when the recording ended, or NULL.
static const struct interval *final_wait(const struct timelines *timelines, uint32_t id)
{
	const struct timeline *timeline = &timelines->all.items[id];
	const struct interval *last =
		timeline->intervals.count ? vector_last(&timeline->intervals) : NULL;
	// Where the recorder did not end the wait, the signal that ended the process did.
	bool is_final = last && (interval_entry(timelines, last)->unfinished ||
				 last->end_ns + NEAR_NS > timelines->profile->end_ns);
	return is_final && last->time_ns >= MIN(LEAST_DEADLOCK_NS, timelines->wall_ns / 2) ? last :
											     NULL;
}

static uint32_t blocker(const struct timelines *timelines, uint32_t id)
{
	const struct interval *wait = final_wait(timelines, id);
	return wait ? mutex_owner(timelines, wait) : 0;
}

void wait_chains_find_deadlock(const struct evidence *evidence, finding_vector *cycle)
{
	const struct timelines *timelines = &evidence->timelines;
	SCOPED(memory_release)
	uint32_t *reached_from = memory_alloc(timelines->all.count, sizeof(uint32_t));
	for (uint32_t start = 1; start < timelines->all.count && !cycle->count; start++) {
		uint32_t at = start;
		for (; at && !reached_from[at]; at = blocker(timelines, at))
			reached_from[at] = start;
		for (; at && reached_from[at] == start; at = blocker(timelines, at)) {
			reached_from[at] = UINT32_MAX;
			struct interval wait = *final_wait(timelines, at);
			vector_push(cycle,
				    findings_largest(evidence, &(interval_vector){ &wait, 1 }));
		}
	}
}
