#include "analysis/answer/critical_path.h"

#include "analysis/answer/objects.h"
#include "base/containers/search.h"
#include "base/text.h"
#include "base/units.h"

// Threads can seem to wait for each other, as a sum of short waits has no extent.
enum { MAX_HOPS_IN_PLACE = 32 };
enum { HELPER_RATIO = 3 }; // A thread that runs this many times less than another only helps it.
// Samples are this far apart at the lowest usual rate. A longer gap is time that was not recorded.
#define LONGEST_GAP_NS (100 * NS_PER_MS)
// Threads end this long after their main thread when the process exits.
#define TEARDOWN_NS (20 * NS_PER_MS)

// A wait for a thread's end that the walk is explaining.
struct join {
	uint32_t joiner, joined;
	uint64_t began_ns;
	bool ends_process; // The joiner was not woken, but ended with the whole process.
};

struct path_walker {
	const struct evidence *evidence;
	const struct timelines *timelines;
	interval_vector *path;
	uint32_t start, at, came_from; // Timelines.
	// All from here on is explained.
	uint64_t now_ns;
	size_t left; // How many intervals of `at` are still to be taken.
	unsigned hops; // Since `now_ns` last moved.
	VECTOR(struct join) joins; // The innermost last. The first stands for "none".
};

// How many of a timeline's intervals begin before a time, or are samples taken at that time.
static size_t count_begun(const struct timeline *timeline, uint64_t time_ns)
{
	size_t count = timeline_count_before(timeline, time_ns + (time_ns < UINT64_MAX));
	return count + (count < timeline->intervals.count &&
			timeline->intervals.items[count].start_ns < time_ns);
}

static bool can_go_on_in(const struct path_walker *walker, uint32_t id)
{
	const struct timeline *timeline = &walker->timelines->all.items[id];
	size_t count = count_begun(timeline, walker->now_ns);
	return id != walker->at && count &&
	       timeline->intervals.items[count - 1].end_ns + LONGEST_GAP_NS >= walker->now_ns;
}

static bool was_ended_by_exit(const struct timelines *timelines, const struct interval *wait)
{
	const struct profile *profile = timelines->profile;
	for (uint32_t stack = interval_entry(timelines, wait)->waker_stack; stack;
	     stack = profile->stacks.items[stack].caller)
		if (text_ends_with(
			    profile->functions.items[profile_stack_function(profile, stack)].name,
			    "sys_exit_group"))
			return true;
	return false;
}

bool interval_is_join(const struct timelines *timelines, const struct interval *interval)
{
	const struct timeline *waker = &timelines->all.items[interval_waker(timelines, interval)];
	if (interval->reason != WAIT_LOCK || waker->thread->tid == waker->thread->pid ||
	    !timeline_ends_by(waker, interval->end_ns))
		return false;
	// Unlocking a mutex may merely be the last thing that its holder did.
	return entry_futex_use(timelines->profile, interval_entry(timelines, interval)) !=
		       FUTEX_USE_MUTEX ||
	       was_ended_by_exit(timelines, interval);
}

// The thread that ends a process may be a helper that was asked to, as in a JVM. This gives the far
// busier thread that ended a wait of such a helper, or 0.
static uint32_t exit_requester(const struct path_walker *walker, const struct interval *wait)
{
	const struct join *join = vector_last(&walker->joins);
	const struct timeline *helper = &walker->timelines->all.items[walker->at];
	uint32_t id = interval_waker(walker->timelines, wait);
	const struct timeline *waker = &walker->timelines->all.items[id];
	return join->ends_process && join->joined == walker->at && wait->reason == WAIT_LOCK &&
			       waker->thread->process == helper->thread->process &&
			       waker->running_ns / HELPER_RATIO > helper->running_ns &&
			       can_go_on_in(walker, id) ?
		       id :
		       0;
}

// The timeline on which the walk goes on instead of staying in this wait, or 0.
static uint32_t delegate(const struct path_walker *walker, const struct interval *interval)
{
	const struct timelines *timelines = walker->timelines;
	uint32_t id = interval_waker(timelines, interval);
	const struct timeline *waker = &timelines->all.items[id];
	const struct timeline *waiter = &timelines->all.items[walker->at];
	// Whichever of a child's threads is the last to exit wakes the parent.
	uint32_t main_thread = timelines->of_process[waker->thread->process];
	if (interval->reason == WAIT_CHILD && can_go_on_in(walker, main_thread))
		return main_thread;
	if (!can_go_on_in(walker, id))
		return 0;
	switch (interval->reason) {
	case WAIT_LOCK:
		return interval->start_ns < walker->now_ns &&
				       interval_is_join(timelines, interval) ?
			       id :
			       0;
	case WAIT_CHILD:
		return id;
	case WAIT_DISK:
	case WAIT_PAGE_FAULT:
		return 0;
	default:
		// Processes of one name are peers, and a wait between peers is a queue.
		return waker->thread->process != waiter->thread->process &&
				       (waker->name != waiter->name ||
					timeline_ends_by(waker, interval->end_ns)) ?
			       id :
			       0;
	}
}

static void move_to(struct path_walker *walker, uint32_t id)
{
	walker->at = id;
	walker->left = count_begun(&walker->timelines->all.items[id], walker->now_ns);
}

static void hop(struct path_walker *walker, uint32_t to)
{
	walker->came_from = walker->at;
	walker->hops++;
	move_to(walker, to);
}

static void step_back(struct path_walker *walker, uint64_t time_ns)
{
	if (time_ns >= walker->now_ns)
		return;
	walker->now_ns = time_ns;
	walker->came_from = walker->hops = 0;
}

// Before a thread began, the path runs through whatever started it.
static uint32_t origin(const struct path_walker *walker)
{
	const struct timelines *timelines = walker->timelines;
	uint32_t process = timelines->all.items[walker->at].thread->process;
	if (timelines->of_process[process] == walker->at)
		process = timelines->profile->processes.items[process].parent;
	uint32_t starter = timelines->of_process[process];
	return starter && walker->hops < MAX_HOPS_IN_PLACE ? starter : walker->start;
}

// Goes back to the joiner once its wait is explained.
static bool leave_join(struct path_walker *walker, const struct interval *interval)
{
	const struct join *join = vector_last(&walker->joins);
	bool exhausted = interval ? MIN(interval->end_ns, walker->now_ns) <= join->began_ns :
				    walker->at == join->joined || walker->at == walker->start;
	if (!join->joiner || !exhausted)
		return false;
	step_back(walker, join->began_ns);
	move_to(walker, join->joiner);
	walker->joins.count--;
	return true;
}

// The first of the profile's moments that is after a time.
static const struct profile_moment *moment_after(const struct profile *profile, uint64_t time_ns)
{
	size_t low = partition_point(i, profile->moments.count,
				     profile->moments.items[i].time_ns <= time_ns);
	return profile->moments.items + low;
}

// A runtime parks a thread while the program's code goes on in others, as Go does. This puts that
// code on the path in place of the wait, and returns how much of the wait it explains.
static uint64_t take_siblings(struct path_walker *walker, const struct interval *wait)
{
	const struct profile *profile = walker->evidence->profile;
	uint32_t process = walker->timelines->all.items[walker->at].thread->process;
	size_t first = walker->path->count;
	uint64_t sum_ns = 0;
	const struct profile_moment *end = moment_after(profile, wait->end_ns);
	for (const struct profile_moment *moment = moment_after(profile, wait->start_ns);
	     moment < end; moment++) {
		const struct profile_entry *entry = &profile->entries.items[moment->entry];
		bool collects =
			walker->timelines->overheads[entry->stack] == OVERHEAD_GARBAGE_COLLECTION;
		if (reason_is_blocked(entry->reason) ||
		    profile->threads.items[entry->thread].process != process ||
		    (own_code_is_absent(&walker->evidence->code, entry->stack) && !collects))
			continue;
		uint64_t time_ns = profile_time_ns(profile, entry, moment->period);
		vector_push(walker->path,
			    (struct interval){ moment->time_ns, moment->time_ns, time_ns,
					       moment->entry, entry->reason });
		sum_ns += time_ns;
	}
	double scale = sum_ns > wait->time_ns ? (double)wait->time_ns / (double)sum_ns : 1;
	for (size_t i = first; i < walker->path->count; i++)
		walker->path->items[i].time_ns =
			(uint64_t)((double)walker->path->items[i].time_ns * scale);
	return MIN(sum_ns, wait->time_ns);
}

// Follows an interval to another thread, or puts it on the path and steps over it.
static void take_interval(struct path_walker *walker, struct interval interval)
{
	step_back(walker, interval.end_ns);
	bool has_extent = interval.start_ns < interval.end_ns;
	interval.start_ns = MAX(interval.start_ns, vector_last(&walker->joins)->began_ns);
	uint32_t requester = exit_requester(walker, &interval);
	if (requester) {
		vector_last(&walker->joins)->joined = requester;
		vector_last(&walker->joins)->ends_process = false;
		hop(walker, requester);
		return;
	}
	uint32_t waker = delegate(walker, &interval);
	if (waker && waker != walker->came_from && walker->hops < MAX_HOPS_IN_PLACE) {
		if (interval.reason == WAIT_LOCK)
			vector_push(
				&walker->joins,
				(struct join){ walker->at, waker, interval.start_ns,
					       was_ended_by_exit(walker->timelines, &interval) });
		hop(walker, waker);
		return;
	}
	if (has_extent) {
		interval.end_ns = walker->now_ns;
		interval.time_ns = interval.end_ns - MIN(interval.start_ns, interval.end_ns);
	}
	bool may_be_parked = interval.reason == WAIT_LOCK ||
			     (interval.reason == WAIT_PIPE && walker->evidence->code.tasks_move);
	if (may_be_parked &&
	    own_code_is_absent(&walker->evidence->code,
			       interval_entry(walker->timelines, &interval)->stack))
		interval.time_ns -= take_siblings(walker, &interval);
	if (interval.time_ns)
		vector_push(walker->path, interval);
	step_back(walker, interval.start_ns);
	walker->left--;
}

// When a thread last ran in user space or woke by itself. Being killed by its process's exit, and
// freeing the process's memory, are neither.
static uint64_t last_active_ns(const struct evidence *evidence, const struct timeline *timeline)
{
	for (size_t i = timeline->intervals.count; i--;) {
		const struct interval *interval = &timeline->intervals.items[i];
		const struct profile_entry *entry = interval_entry(&evidence->timelines, interval);
		if (interval->reason != WAIT_CPU && entry->waker_kind != WAKER_THREAD &&
		    own_code_owner(&evidence->code, entry->stack)->function)
			return interval->end_ns;
	}
	return 0;
}

static uint32_t last_survivor(const struct evidence *evidence, uint32_t start)
{
	const struct timeline *all = evidence->timelines.all.items;
	uint32_t last = start;
	uint64_t latest_ns = all[start].intervals.count ?
				     vector_last(&all[start].intervals)->end_ns + TEARDOWN_NS :
				     0;
	for (uint32_t id = 1; id < evidence->timelines.all.count; id++) {
		uint64_t active_ns = all[id].thread->process == all[start].thread->process ?
					     last_active_ns(evidence, &all[id]) :
					     0;
		if (active_ns > latest_ns) {
			latest_ns = active_ns;
			last = id;
		}
	}
	return last;
}

void critical_path_walk(const struct evidence *evidence, uint32_t start, interval_vector *path)
{
	struct path_walker walker = { evidence, &evidence->timelines, path, start,
				      .now_ns = UINT64_MAX };
	vector_add(&walker.joins);
	move_to(&walker, last_survivor(evidence, start));
	for (;;) {
		const struct timeline *timeline = &walker.timelines->all.items[walker.at];
		const struct interval *interval =
			walker.left ? &timeline->intervals.items[walker.left - 1] : NULL;
		if (leave_join(&walker, interval))
			continue;
		if (interval)
			take_interval(&walker, *interval);
		else if (walker.at != start)
			hop(&walker, origin(&walker));
		else
			break;
	}
	vector_deinit(&walker.joins);
}
