#include "analysis/answer/critical_path.h"

#include "base/units.h"

// Threads can seem to wait for each other, as a wait's end includes its time in the run queue.
enum { MAX_HOPS_IN_PLACE = 32 };
// A thread that is not seen for longer than this after it ends a wait had ended itself.
#define EXIT_GRACE_NS (2 * NS_PER_MS)
// Samples are this far apart at the lowest usual rate. A longer gap is time that was not recorded.
#define LONGEST_GAP_NS (100 * NS_PER_MS)

// Set while the walk explains a wait for a thread's end.
struct join {
	uint32_t joiner, joined;
	uint64_t began_ns;
};

struct walker {
	const struct timelines *timelines;
	const struct profile *profile;
	uint32_t start, at, came_from; // Timelines.
	uint64_t now_ns; // All from here on is explained.
	unsigned hops; // Since `now_ns` last moved.
	struct join join;
};

static const struct profile_moment *moment_at(const struct walker *walker,
					      const struct timeline *timeline, size_t index)
{
	return &walker->profile->moments.items[timeline->moments[index]];
}

// A long wait covers a stretch of time. Other moments are samples, and have no extent.
static uint64_t moment_start(const struct walker *walker, const struct profile_moment *moment)
{
	const struct profile_entry *entry = &walker->profile->entries.items[moment->entry];
	bool has_extent = entry->reason != WAIT_NONE && !moment->summed;
	return moment->time_ns - (has_extent ? MIN(moment->period, moment->time_ns) : 0);
}

// The timeline's last moment that begins before now, or NULL.
static const struct profile_moment *latest(const struct walker *walker, uint32_t id)
{
	const struct timeline *timeline = &walker->timelines->all.items[id];
	size_t before = timelines_count_before(walker->timelines, timeline, walker->now_ns);
	if (before < timeline->count &&
	    moment_start(walker, moment_at(walker, timeline, before)) < walker->now_ns)
		return moment_at(walker, timeline, before);
	return before ? moment_at(walker, timeline, before - 1) : NULL;
}

static bool can_go_on_in(const struct walker *walker, uint32_t id)
{
	const struct profile_moment *moment = latest(walker, id);
	return id != walker->at && moment && moment->time_ns + LONGEST_GAP_NS >= walker->now_ns;
}

static bool ended_by_then(const struct walker *walker, uint32_t id, uint64_t time_ns)
{
	const struct timeline *timeline = &walker->timelines->all.items[id];
	return moment_at(walker, timeline, timeline->count - 1)->time_ns <= time_ns + EXIT_GRACE_NS;
}

// The timeline on which the walk goes on instead of staying in this wait, or 0.
static uint32_t delegate(const struct walker *walker, const struct profile_moment *moment)
{
	const struct profile_entry *entry = &walker->profile->entries.items[moment->entry];
	if (entry->waker_kind != WAKER_THREAD)
		return 0;
	const struct profile_thread *threads = walker->profile->threads.items;
	uint32_t process = threads[entry->waker_thread].process;
	uint32_t waker = walker->timelines->of_thread[entry->waker_thread];
	uint32_t main_thread = walker->timelines->of_process[process];
	// Whichever of a child's threads is the last to exit wakes the parent.
	if (entry->reason == WAIT_CHILD && can_go_on_in(walker, main_thread))
		return main_thread;
	if (!can_go_on_in(walker, waker))
		return 0;
	switch (entry->reason) {
	case WAIT_LOCK: {
		bool is_join =
			waker != main_thread && ended_by_then(walker, waker, moment->time_ns);
		return is_join ? waker : 0;
	}
	case WAIT_DISK:
	case WAIT_PAGE_FAULT:
	case WAIT_CPU:
		return 0;
	default:
		return process != threads[entry->thread].process ? waker : 0;
	}
}

static void hop(struct walker *walker, uint32_t to)
{
	walker->came_from = walker->at;
	walker->at = to;
	walker->hops++;
}

static void step_back(struct walker *walker, uint64_t time_ns)
{
	walker->now_ns = time_ns;
	walker->came_from = walker->hops = 0;
}

// Before a thread began, the path runs through whatever started it.
static uint32_t origin(const struct walker *walker)
{
	const struct timelines *timelines = walker->timelines;
	uint32_t thread = timelines->all.items[walker->at].thread;
	uint32_t process = walker->profile->threads.items[thread].process;
	if (timelines->of_process[process] == walker->at)
		process = walker->profile->processes.items[process].parent;
	uint32_t starter = timelines->of_process[process];
	return starter && walker->hops < MAX_HOPS_IN_PLACE ? starter : walker->start;
}

// Goes back to the joiner once its wait is explained.
static bool leave_join(struct walker *walker, const struct profile_moment *moment)
{
	const struct join *join = &walker->join;
	bool exhausted = moment ? MIN(moment->time_ns, walker->now_ns) <= join->began_ns :
				  walker->at == join->joined || walker->at == walker->start;
	if (!join->joiner || !exhausted)
		return false;
	step_back(walker, MIN(walker->now_ns, join->began_ns));
	walker->at = join->joiner;
	walker->join = (struct join){ 0 };
	return true;
}

// Follows a moment to another thread, or counts it and steps over it.
static void take_moment(struct walker *walker, const struct profile_moment *moment,
			uint64_t *entry_ns)
{
	const struct profile_entry *entry = &walker->profile->entries.items[moment->entry];
	if (moment->time_ns < walker->now_ns - 1)
		step_back(walker, moment->time_ns + 1);
	uint64_t began_ns = MAX(moment_start(walker, moment), walker->join.began_ns);
	bool is_sample = began_ns == moment->time_ns;
	uint32_t waker = delegate(walker, moment);
	if (waker && waker != walker->came_from && walker->hops < MAX_HOPS_IN_PLACE) {
		if (is_sample)
			step_back(walker, began_ns);
		if (entry->reason == WAIT_LOCK && !walker->join.joiner)
			walker->join = (struct join){ walker->at, waker, began_ns };
		hop(walker, waker);
		return;
	}
	entry_ns[moment->entry] +=
		is_sample ? timelines_weigh(walker->timelines, entry, moment->period) :
			    MIN(moment->time_ns, walker->now_ns) - began_ns;
	step_back(walker, began_ns);
}

void critical_path_walk(const struct timelines *timelines, uint32_t start, uint64_t *entry_ns)
{
	struct walker walker = { .timelines = timelines,
				 .profile = timelines->profile,
				 .start = start,
				 .at = start,
				 .now_ns = UINT64_MAX };
	for (;;) {
		const struct profile_moment *moment = latest(&walker, walker.at);
		if (leave_join(&walker, moment))
			continue;
		if (moment)
			take_moment(&walker, moment, entry_ns);
		else if (walker.at != start)
			hop(&walker, origin(&walker));
		else
			return;
	}
}
