#include "profile/critical_path.h"

#include "base/units.h"

// Threads can seem to wait for each other, as a wait's end includes its time in the run queue.
enum { MAX_HOPS_IN_PLACE = 32 };
// A thread that is not seen for longer than this after it ends a wait had ended itself.
#define EXIT_GRACE_NS (2 * NS_PER_MS)

struct walker {
	const struct timelines *timelines;
	uint32_t start, at, came_from; // Timelines.
	uint64_t now_ns; // All from here on is explained.
	unsigned hops; // Since `now_ns` last moved.
// While the walk is in a thread that was joined: who joined it, and since when.
uint32_t joiner;
uint64_t joined_ns;
};

static const struct profile_moment *moment_at(const struct walker *walker,
					      const struct timeline *timeline, size_t index)
{
	return &walker->timelines->profile->moments.items[timeline->moments[index]];
}

// A long wait covers a stretch of time. Other moments are samples, and have no extent.
static uint64_t moment_start(const struct walker *walker, const struct profile_moment *moment)
{
	const struct profile_entry *entry = &walker->timelines->profile->entries.items[moment->entry];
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

// The timeline on which the walk goes on instead of staying in this wait, or 0.
static uint32_t delegate(const struct walker *walker, const struct profile_moment *moment)
{
	const struct profile *profile = walker->timelines->profile;
	const struct profile_entry *entry = &profile->entries.items[moment->entry];
	uint32_t waker = walker->timelines->of_thread[entry->waker_thread];
	if (entry->waker_kind != WAKER_THREAD || waker == walker->at || !latest(walker, waker))
		return 0;
	bool same_process = profile->threads.items[entry->thread].process ==
			    profile->threads.items[entry->waker_thread].process;
	if (!same_process && entry->reason != WAIT_LOCK)
		return waker;
	const struct timeline *timeline = &walker->timelines->all.items[waker];
	const struct profile_moment *last = moment_at(walker, timeline, timeline->count - 1);
	return entry->reason == WAIT_LOCK && last->time_ns <= moment->time_ns + EXIT_GRACE_NS ? waker :
												 0;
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
	uint32_t process = timelines->profile->threads.items[thread].process;
	if (timelines->of_process[process] == walker->at)
		process = timelines->profile->processes.items[process].parent;
	uint32_t starter = timelines->of_process[process];
	return starter && walker->hops < MAX_HOPS_IN_PLACE ? starter : walker->start;
}

void critical_path_walk(const struct timelines *timelines, uint32_t start, uint64_t *entry_ns)
{
	struct walker walker = { timelines, .start = start, .at = start, .now_ns = UINT64_MAX };
	for (;;) {
		const struct profile_moment *moment = latest(&walker, walker.at);
		if (walker.joiner && (!moment || moment->time_ns <= walker.joined_ns || walker.now_ns <= walker.joined_ns)) {
step_back(&walker, MIN(walker.now_ns, walker.joined_ns));
walker.at = walker.joiner;
walker.joiner = walker.joined_ns = 0;
continue;
}
if (!moment && walker.at == start)
			return;
		if (!moment) {
			hop(&walker, origin(&walker));
			continue;
		}
		if (moment->time_ns < walker.now_ns - 1)
			step_back(&walker, moment->time_ns + 1);
		uint64_t began_ns = MAX(moment_start(&walker, moment), walker.joined_ns);
		uint32_t waker = delegate(&walker, moment);
const struct profile_entry *entry = &timelines->profile->entries.items[moment->entry];
if (waker && waker != walker.came_from && walker.hops < MAX_HOPS_IN_PLACE) {
			if (began_ns == moment->time_ns)
				step_back(&walker, began_ns);
			if (entry->reason == WAIT_LOCK && !walker.joiner) {
walker.joiner = walker.at;
walker.joined_ns = began_ns;
}
hop(&walker, waker);
continue;
}
		if (began_ns == moment->time_ns)
			entry_ns[moment->entry] += timelines_weigh(timelines, entry, moment->period);
		else if (!waker)
			entry_ns[moment->entry] += MIN(moment->time_ns, walker.now_ns) - began_ns;
		step_back(&walker, began_ns);
}
}
