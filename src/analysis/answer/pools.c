#include "analysis/answer/pools.h"

#include "base/units.h"

static const double LEAST_LOOP_PERCENT = 3; // Of a thread's time.
enum { LEAST_ROUNDS = 3, PARKED_SITE = 1 };

// One thread's waits at one site.
struct loop_candidate {
	uint64_t site;
	const struct interval *example;
	uint64_t time_ns, by_peers_ns, by_timer_ns, by_threads_ns, by_clients_ns;
	size_t rounds;
	bool unfinished;
};
typedef VECTOR(struct loop_candidate) candidate_vector;

static bool may_await_work(enum wait_reason reason)
{
	return reason == WAIT_LOCK || reason == WAIT_PIPE || reason == WAIT_SLEEP ||
	       reason == WAIT_CHILD || reason == WAIT_OTHER || reason == WAIT_UNKNOWN;
}

// `visits` has a key for each timeline and each site at which it waited.
static void list_candidates(const struct pools *pools, const struct timelines *timelines,
			    const struct timeline *timeline, const struct id_map *visits,
			    candidate_vector *candidates)
{
	SCOPED(id_map_deinit) struct id_map positions = { 0 }; // Plus one.
	vector_for_each(interval, &timeline->intervals) {
		if (!may_await_work(interval->reason))
			continue;
		uint64_t site = pools->sites[interval->entry];
		struct id_entry *position = id_map_put(&positions, site);
		if (!position->number) {
			vector_push(candidates, (struct loop_candidate){ site, interval });
			position->number = candidates->count;
		}
		struct loop_candidate *candidate = &candidates->items[position->number - 1];
		const struct profile_entry *entry = interval_entry(timelines, interval);
		uint32_t waker = interval_waker(timelines, interval);
		candidate->time_ns += interval->time_ns;
		candidate->by_threads_ns += waker ? interval->time_ns : 0;
		candidate->by_peers_ns +=
			id_map_find(visits, hash_mix(site, waker)) ? interval->time_ns : 0;
		candidate->by_timer_ns += entry->waker_kind == WAKER_TIMER ? interval->time_ns : 0;
		if (entry_object(timelines->profile, entry).is_client)
			candidate->by_clients_ns += interval->time_ns;
		candidate->unfinished |= entry->unfinished;
		candidate->rounds++;
	}
}

// The lower, the likelier a wait is the one that its thread goes round; UINT64_MAX if it cannot be.
static uint64_t loop_rank(const struct evidence *evidence, const struct timeline *timeline,
			  const struct loop_candidate *candidate)
{
	const struct profile_entry *entry =
		interval_entry(&evidence->timelines, candidate->example);
	// Threads that wake each other at one site stand in a queue, unless a runtime parks them
	// there.
	bool is_parked = own_code_is_absent(&evidence->code, entry->stack);
	if (percent_of(candidate->time_ns, timeline->time_ns) < LEAST_LOOP_PERCENT ||
	    (!is_parked && is_most(candidate->by_peers_ns, candidate->time_ns)) ||
	    entry_awaits_mutex(evidence->profile, entry))
		return UINT64_MAX;
	bool is_rare = candidate->rounds < LEAST_ROUNDS && !candidate->unfinished;
	bool is_timed = is_most(candidate->by_timer_ns, candidate->time_ns);
	uint32_t depth = is_parked ? 0 : 1 + own_code_waiter(&evidence->code, entry->stack)->depth;
	return (uint64_t)is_rare << 33 | (uint64_t)is_timed << 32 | depth;
}

static bool awaits_any_of_many(const struct profile *profile, uint32_t stack)
{
	for (; stack; stack = profile->stacks.items[stack].caller) {
		const struct profile_function *function =
			&profile->functions.items[profile_stack_function(profile, stack)];
		if (function_in_kernel(function) &&
		    (strstr(function->name, "poll") || strstr(function->name, "select") ||
		     strstr(function->name, "accept") || strstr(function->name, "io_uring")))
			return true;
	}
	return false;
}

// A pool of one thread, but for its list of timelines.
static struct pool find_loop(const struct pools *pools, const struct evidence *evidence,
			     const struct timeline *timeline, const struct id_map *visits)
{
	SCOPED(vector_release) candidate_vector candidates = { 0 };
	list_candidates(pools, &evidence->timelines, timeline, visits, &candidates);
	const struct loop_candidate *best = NULL;
	uint64_t best_rank = UINT64_MAX;
	vector_for_each(candidate, &candidates) {
		uint64_t rank = loop_rank(evidence, timeline, candidate);
		if (rank < best_rank ||
		    (best && rank == best_rank && candidate->rounds > best->rounds)) {
			best = candidate;
			best_rank = rank;
		}
	}
	// All threads of a runtime that moves tasks are one pool, however little each is parked.
	if (!best)
		return evidence->code.tasks_move ?
			       (struct pool){ .loop_site = PARKED_SITE, .loop_is_idle = true } :
			       (struct pool){ 0 };
	enum wait_reason reason = best->example->reason;
	uint32_t stack = interval_entry(&evidence->timelines, best->example)->stack;
	bool is_idle = reason == WAIT_PIPE ? is_most(best->by_threads_ns, best->time_ns) ||
						     is_most(best->by_clients_ns, best->time_ns) ||
						     awaits_any_of_many(evidence->profile, stack) :
					     reason != WAIT_SLEEP && reason != WAIT_UNKNOWN;
	// A thread that spends little time in a wait with a timeout is pausing in its work.
	is_idle &= !is_most(best->by_timer_ns, best->time_ns) ||
		   is_most(best->time_ns, timeline->time_ns);
	return (struct pool){ .loop_site = best->site,
			      .loop_is_sleep = reason == WAIT_SLEEP && best->site != PARKED_SITE,
			      .loop_is_idle = is_idle || best->site == PARKED_SITE,
			      .loop_ns = best->time_ns };
}

void pools_init(struct pools *pools, const struct evidence *evidence)
{
	const struct timelines *timelines = &evidence->timelines;
	*pools = (struct pools){
		.of_timeline = memory_alloc(timelines->all.count, sizeof *pools->of_timeline),
		.sites = memory_alloc(evidence->profile->entries.count, sizeof *pools->sites),
	};
	SCOPED(id_map_deinit) struct id_map visits = { 0 };
	for (uint32_t id = 1; id < timelines->all.count; id++) {
		vector_for_each(interval, &timelines->all.items[id].intervals) {
			if (!reason_is_blocked(interval->reason) || pools->sites[interval->entry])
				continue;
			// Wherever a runtime that moves tasks parks a thread, that is the same wait
			// for work.
			bool is_parked =
				evidence->code.tasks_move && may_await_work(interval->reason) &&
				own_code_is_absent(&evidence->code,
						   interval_entry(timelines, interval)->stack);
			pools->sites[interval->entry] =
				is_parked ? PARKED_SITE : wait_site(evidence, interval);
			id_map_put(&visits, hash_mix(pools->sites[interval->entry], id));
		}
	}
	SCOPED(id_map_deinit) struct id_map positions = { 0 }; // Plus one.
	for (uint32_t id = 1; id < timelines->all.count; id++) {
		const struct timeline *timeline = &timelines->all.items[id];
		struct pool own = find_loop(pools, evidence, timeline, &visits);
		struct id_entry *position =
			id_map_put(&positions, hash_mix((uintptr_t)timeline->name, own.loop_site));
		if (position->number) {
			pools->all.items[position->number - 1].loop_ns += own.loop_ns;
		} else {
			vector_push(&pools->all, own);
			position->number = pools->all.count;
		}
		pools->of_timeline[id] = position->number - 1;
		struct pool *pool = &pools->all.items[position->number - 1];
		pool->time_ns += timeline->time_ns;
		if (timeline->intervals.count)
			vector_push(&pool->timelines, id);
	}
}

void pools_deinit(struct pools *pools)
{
	vector_for_each(pool, &pools->all)
		vector_deinit(&pool->timelines);
	vector_deinit(&pools->all);
	free(pools->of_timeline);
	free(pools->sites);
}

const struct pool *pools_busiest(const struct pools *pools)
{
	const struct pool *busiest = NULL;
	vector_for_each(pool, &pools->all)
		if (pool->timelines.count &&
		    (!busiest ||
		     pool->time_ns - pool->loop_ns > busiest->time_ns - busiest->loop_ns))
			busiest = pool;
	return busiest;
}

const struct pool *pools_looping(const struct pools *pools, const struct timelines *timelines,
				 const struct interval *interval)
{
	const struct pool *pool =
		&pools->all.items[pools->of_timeline[interval_timeline(timelines, interval)]];
	return reason_is_blocked(interval->reason) &&
			       pools->sites[interval->entry] == pool->loop_site ?
		       pool :
		       NULL;
}
