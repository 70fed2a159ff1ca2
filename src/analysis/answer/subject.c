#include "analysis/answer/subject.h"

#include "analysis/answer/critical_path.h"
#include "base/units.h"

// Of wall time. A path that tells less than the first is a dead end, and a pool that works for less
// than the second is no better.
static const double TELLING_PERCENT = 5, WORKING_PERCENT = 0.5;
static const double ONE_THREAD_PERCENT = 75; // Of a pool's results.

// The process that started the others; 0 if no single one did.
static uint32_t root_process(const struct timelines *timelines)
{
	const struct profile *profile = timelines->profile;
	uint32_t found = 0;
	for (uint32_t id = 1; id < profile->processes.count; id++) {
		if (!timelines->all.items[timelines->of_process[id]].intervals.count ||
		    timelines->of_process[profile->processes.items[id].parent])
			continue;
		if (found)
			return 0;
		found = id;
	}
	return found;
}

static bool all_blocked(const struct timelines *timelines)
{
	uint64_t total_ns = 0;
	vector_for_each(timeline, &timelines->all) {
		// Of a thread that had ended before the rest got stuck, there is nothing to say.
		if (timeline->unfinished_ns ?
			    percent_of(timeline->unfinished_ns, timeline->time_ns) < 90 :
			    percent_of(timeline->time_ns, timelines->wall_ns) > 10)
			return false;
		total_ns += timeline->unfinished_ns;
	}
	return total_ns > 0;
}

// The time of a path that says something about why the program is slow.
static uint64_t telling_ns(const struct evidence *evidence, const struct pools *pools,
			   const struct subject *path)
{
	const struct timelines *timelines = &evidence->timelines;
	uint64_t sum_ns = 0;
	vector_for_each(interval, &path->intervals) {
		const struct profile_entry *entry = interval_entry(timelines, interval);
		bool leads_nowhere = reason_is_blocked(interval->reason) &&
				     interval->reason != WAIT_DISK &&
				     entry->waker_kind != WAKER_THREAD &&
				     !(interval->reason == WAIT_PIPE &&
				       entry->waker_kind != WAKER_TIMER && !entry->unfinished);
		if (path->is_server ? !pools_looping(pools, timelines, interval) : !leads_nowhere)
			sum_ns += interval->time_ns;
	}
	return sum_ns;
}

// Whether a path is mostly in other processes than its own, which then only supervises.
static bool is_delegated(const struct timelines *timelines, const struct subject *path)
{
	uint64_t own_ns = 0;
	vector_for_each(interval, &path->intervals)
		if (timelines->all.items[interval_timeline(timelines, interval)].thread->process ==
		    timelines->all.items[path->root].thread->process)
			own_ns += interval->time_ns;
	return !is_most(own_ns, timelines->wall_ns);
}

// The pool whose results a path collects for most of the time, as from futures; or NULL. If one
// thread delivers nearly all of them, following the wait tells more.
static const struct pool *find_awaited_pool(const struct evidence *evidence,
					    const struct pools *pools, const struct subject *path)
{
	const struct timelines *timelines = &evidence->timelines;
	SCOPED(tally_deinit) struct tally by_pool = { 0 };
	SCOPED(tally_deinit) struct tally by_thread = { 0 };
	vector_for_each(interval, &path->intervals) {
		uint32_t waker = interval_waker(timelines, interval);
		uint32_t own_pool = pools->of_timeline[interval_timeline(timelines, interval)];
		if (interval->reason == WAIT_LOCK && waker &&
		    pools->of_timeline[waker] != own_pool &&
		    !entry_awaits_mutex(evidence->profile, interval_entry(timelines, interval))) {
			tally_add(&by_pool, pools->of_timeline[waker], interval->time_ns);
			tally_add(&by_thread, waker, 1);
		}
	}
	bool collects = is_most(by_pool.leader_ns, timelines->wall_ns) &&
			percent_of(by_thread.leader_ns, by_thread.total_ns) < ONE_THREAD_PERCENT;
	return collects && !evidence->code.tasks_move ? &pools->all.items[by_pool.leader] : NULL;
}

// Whether most of the wall time on a path came after all of a pool's threads had ended.
static bool outlasts(const struct timelines *timelines, const struct subject *path,
		     const struct pool *pool)
{
	uint64_t end_ns = 0, later_ns = 0;
	vector_for_each(id, &pool->timelines)
		vector_for_each(interval, &timelines->all.items[*id].intervals)
			end_ns = MAX(end_ns, interval->end_ns);
	vector_for_each(interval, &path->intervals)
		later_ns +=
			MIN(interval->time_ns, interval->end_ns - MIN(end_ns, interval->end_ns));
	return is_most(later_ns, timelines->wall_ns);
}

static void take_pool(const struct timelines *timelines, const struct pool *pool,
		      struct subject *out)
{
	SCOPED(id_map_deinit) struct id_map processes = { 0 };
	out->intervals.count = 0;
	vector_for_each(id, &pool->timelines) {
		const struct timeline *timeline = &timelines->all.items[*id];
		vector_for_each(interval, &timeline->intervals)
			vector_push(&out->intervals, *interval);
		id_map_put(&processes, timeline->thread->process);
		out->name = timeline->name;
	}
	out->root = 0;
	out->threads = pool->timelines.count;
	out->processes = processes.count;
	out->is_server = true;
}

// All waits are recorded, so without a clock the rest of the time was spent running.
static uint64_t unsampled_ns(const struct evidence *evidence, const struct subject *subject)
{
	const struct profile *profile = evidence->profile;
	if (profile_running_event(profile) || !profile_waiting_event(profile))
		return 0;
	uint64_t wall_ns = subject->threads * MAX(evidence->timelines.wall_ns,
						  profile->recording->health.capture.duration_ns);
	uint64_t waiting_ns = 0;
	vector_for_each(interval, &subject->intervals)
		waiting_ns += interval->time_ns;
	return wall_ns - MIN(waiting_ns, wall_ns);
}

static void take_unfinished_waits(const struct timelines *timelines, struct subject *out)
{
	vector_for_each(timeline, &timelines->all)
		vector_for_each(interval, &timeline->intervals)
			if (interval_entry(timelines, interval)->unfinished)
				vector_push(&out->intervals, *interval);
}

static void take_critical_path(const struct evidence *evidence, uint32_t process,
			       struct subject *out)
{
	out->root = evidence->timelines.of_process[process];
	critical_path_walk(evidence, out->root, &out->intervals);
	out->name = evidence->timelines.all.items[out->root].name;
	out->is_server = !evidence->profile->processes.items[process].exited;
}

// Whether a path already tells all about a pool: it leads through the pool's threads, which never
// wait for work, or it follows the waits of a root that only supervises.
static bool is_explained(const struct timelines *timelines, const struct pools *pools,
			 const struct pool *pool, const struct subject *path)
{
	uint32_t id = pool - pools->all.items;
	if (pools->of_timeline[path->root] == id && is_delegated(timelines, path))
		return pool->timelines.count == 1;
	uint64_t on_path_ns = 0;
	vector_for_each(interval, &path->intervals)
		if (pools->of_timeline[interval_timeline(timelines, interval)] == id)
			on_path_ns += interval->time_ns;
	return !pool->loop_is_idle && is_most(on_path_ns, pool->time_ns);
}

// A server's path gives way if it idles or supervises, and a job's only if it is a dead end.
static bool pool_tells_more(const struct evidence *evidence, const struct pools *pools,
			    const struct pool *pool, const struct subject *path)
{
	const struct timelines *timelines = &evidence->timelines;
	uint64_t path_ns = telling_ns(evidence, pools, path), wall_ns = timelines->wall_ns;
	uint64_t pool_ns = pool->time_ns - pool->loop_ns;
	if (pool_ns <= path_ns)
		return false;
	if (path->is_server)
		return !is_most(path_ns, wall_ns) || is_delegated(timelines, path);
	return percent_of(path_ns, wall_ns) < TELLING_PERCENT &&
	       percent_of(pool_ns, wall_ns) >= WORKING_PERCENT &&
	       !outlasts(timelines, path, pool) && !is_explained(timelines, pools, pool, path);
}

// The pool to speak of in place of a critical path, or NULL.
static const struct pool *find_better_pool(const struct evidence *evidence,
					   const struct pools *pools, const struct subject *path)
{
	const struct pool *busiest = pools_busiest(pools);
	if (!profile_running_event(evidence->profile))
		return NULL;
	if (busiest && pool_tells_more(evidence, pools, busiest, path))
		return busiest;
	return path->is_server ? NULL : find_awaited_pool(evidence, pools, path);
}

struct subject subject_choose(const struct evidence *evidence, const struct pools *pools)
{
	const struct timelines *timelines = &evidence->timelines;
	struct subject subject = { .threads = 1,
				   .processes = 1,
				   .all_blocked = all_blocked(timelines) };
	if (subject.all_blocked) {
		take_unfinished_waits(timelines, &subject);
		return subject;
	}
	uint32_t root = profile_waiting_event(evidence->profile) ? root_process(timelines) : 0;
	if (root)
		take_critical_path(evidence, root, &subject);
	const struct pool *pool =
		root ? find_better_pool(evidence, pools, &subject) : pools_busiest(pools);
	if (pool)
		take_pool(timelines, pool, &subject);
	subject.unsampled_ns = unsampled_ns(evidence, &subject);
	if (!subject.name && timelines->all.count > 1)
		subject.name = timelines->all.items[1].name;
	return subject;
}
