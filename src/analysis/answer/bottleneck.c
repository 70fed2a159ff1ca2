#include "analysis/answer/bottleneck.h"

#include "analysis/answer/critical_path.h"
#include "base/text.h"
#include "base/units.h"

// A thread that runs for less of its time than the first is idle. A part of the path that is
// smaller than the second says nothing.
static const double IDLE_PERCENT = 0.5, BUSY_PERCENT = 5;

// Adds up time by key, and remembers the entry under which the largest sum was reached.
struct contest {
	uint64_t best_ns;
	const struct profile_entry *best;
};

struct grouping {
	const struct profile *profile;
	struct bottleneck *out;
	struct id_map findings; // Their positions plus one.
	struct id_map sums; // Of time, by finding and rival in its contest.
	struct id_map threads; // The pairs of finding and thread that were seen.
	VECTOR(struct contest) contests; // By finding: the hottest function, or the usual waker.
};

static uint64_t hash_text(const char *text)
{
	return text ? hash_bytes(text, strlen(text)) : 0;
}

static void add_entry(struct grouping *grouping, const struct profile_entry *entry,
		      uint64_t time_ns)
{
	const struct profile *profile = grouping->profile;
	const struct profile_thread *thread = &profile->threads.items[entry->thread];
	bool blocked = entry->reason != WAIT_NONE && entry->reason != WAIT_CPU;
	uint32_t function = profile_own_function(profile, entry->stack);
	uint64_t key = hash_mix(hash_text(thread->comm),
				(uint64_t)entry->reason << 32 | (blocked ? function : 0));
	struct id_entry *known = id_map_put(&grouping->findings, key);
	if (!known->number) {
		vector_push(&grouping->out->findings, (struct finding){ thread->comm, entry->reason,
									blocked ? function : 0 });
		vector_add(&grouping->contests);
		known->number = grouping->out->findings.count;
	}
	struct finding *finding = &grouping->out->findings.items[known->number - 1];
	struct contest *contest = &grouping->contests.items[known->number - 1];
	finding->time_ns += time_ns;
	finding->threads += !id_map_put(&grouping->threads, hash_mix(key, thread->tid))->number++;
	grouping->out->total_ns += time_ns;

	uint64_t rival = function;
	if (blocked)
		rival = hash_mix(hash_text(profile->threads.items[entry->waker_thread].comm),
				 (uint64_t)entry->waker_kind << 32 |
					 profile_own_function(profile, entry->waker_stack));
	uint64_t sum_ns = id_map_put(&grouping->sums, hash_mix(key, rival))->number += time_ns;
	if (sum_ns > contest->best_ns)
		*contest = (struct contest){ sum_ns, entry };
}

static uint64_t lifetime_ns(const struct profile_process *process)
{
	return process->end_ns - process->start_ns;
}

static void find_slowest(const struct profile *profile, struct finding *finding)
{
	const struct profile_process *processes = profile->processes.items;
	for (uint32_t id = 1; id < profile->processes.count; id++) {
		if (!processes[id].comm || !text_equal(processes[id].comm, finding->comm))
			continue;
		finding->processes++;
		if (lifetime_ns(&processes[id]) >=
		    lifetime_ns(&processes[finding->slowest_process]))
			finding->slowest_process = id;
	}
}

static int compare_findings(const void *a, const void *b)
{
	return COMPARE(((const struct finding *)b)->time_ns, ((const struct finding *)a)->time_ns);
}

// A sleep is what the program asked for. A wait for another thread that is half as long is news.
static void lead_with_news(struct finding *findings, size_t count)
{
	for (size_t i = 1; i < count && findings[0].reason == WAIT_SLEEP &&
			   findings[i].time_ns >= findings[0].time_ns / 2;
	     i++) {
		if (findings[i].waker_kind != WAKER_THREAD)
			continue;
		struct finding news = findings[i];
		memmove(&findings[1], &findings[0], i * sizeof *findings);
		findings[0] = news;
	}
}

static void group_findings(const struct profile *profile, const uint64_t *entry_ns,
			   struct bottleneck *out)
{
	struct grouping grouping = { profile, out };
	for (size_t i = 0; i < profile->entries.count; i++)
		if (entry_ns[i])
			add_entry(&grouping, &profile->entries.items[i], entry_ns[i]);
	for (size_t i = 0; i < grouping.contests.count; i++) {
		struct finding *finding = &out->findings.items[i];
		const struct profile_entry *best = grouping.contests.items[i].best;
		if (finding->reason == WAIT_NONE)
			finding->function = profile_own_function(profile, best->stack);
		finding->waker_kind = best->waker_kind;
		const struct profile_thread *waker = &profile->threads.items[best->waker_thread];
		finding->waker_comm = waker->comm;
		finding->waker_is_sibling =
			waker->process &&
			waker->process == profile->threads.items[best->thread].process;
		finding->waker_function = profile_own_function(profile, best->waker_stack);
	}
	vector_sort(&out->findings, compare_findings);
	lead_with_news(out->findings.items, out->findings.count);
	if (out->findings.count)
		find_slowest(profile, &out->findings.items[0]);
	id_map_deinit(&grouping.findings);
	id_map_deinit(&grouping.sums);
	id_map_deinit(&grouping.threads);
	vector_deinit(&grouping.contests);
}

static uint64_t span_ns(const struct timeline *timeline)
{
	return timeline->running_ns + timeline->waiting_ns;
}

static bool hardly_runs(const struct timeline *timeline)
{
	return percent_of(timeline->running_ns, span_ns(timeline)) < IDLE_PERCENT;
}

static uint32_t busiest_timeline(const struct timelines *timelines)
{
	uint32_t busiest = 0;
	for (uint32_t id = 1; id < timelines->all.count; id++)
		if (timelines->all.items[id].running_ns > timelines->all.items[busiest].running_ns)
			busiest = id;
	return busiest;
}

static void find_busiest_comm(const struct timelines *timelines, struct bottleneck *out)
{
	SCOPED(id_map_deinit) struct id_map sums = { 0 };
	uint64_t total_ns = 0, most_ns = 0;
	vector_for_each(timeline, &timelines->all) {
		const struct profile *profile = timelines->profile;
		const char *comm =
			profile->tracks.items[profile->threads.items[timeline->thread].track].comm;
		uint64_t sum_ns = id_map_put(&sums, hash_text(comm))->number +=
			timeline->running_ns;
		total_ns += timeline->running_ns;
		if (sum_ns > most_ns) {
			most_ns = sum_ns;
			out->busiest_comm = comm;
		}
	}
	out->busiest_percent = percent_of(most_ns, total_ns);
}

// The main thread of the process that started the others; 0 if no single process did.
static uint32_t main_timeline(const struct timelines *timelines)
{
	const struct profile *profile = timelines->profile;
	uint32_t found = 0;
	for (uint32_t id = 1; id < profile->processes.count; id++) {
		uint32_t timeline = timelines->of_process[id];
		if (!timelines->all.items[timeline].count ||
		    timelines->of_process[profile->processes.items[id].parent])
			continue;
		if (found)
			return 0;
		found = timeline;
	}
	return found;
}

// Whether a path is all waits that lead nowhere, as for a main thread that only supervises.
static bool is_dead_end(const struct profile *profile, const uint64_t *entry_ns)
{
	uint64_t total_ns = 0, telling_ns = 0;
	for (size_t i = 0; i < profile->entries.count; i++) {
		const struct profile_entry *entry = &profile->entries.items[i];
		total_ns += entry_ns[i];
		if (entry->reason == WAIT_NONE || entry->reason == WAIT_CPU ||
		    entry->reason == WAIT_DISK || entry->waker_kind == WAKER_THREAD)
			telling_ns += entry_ns[i];
	}
	return percent_of(telling_ns, total_ns) < BUSY_PERCENT;
}

// Fills `entry_ns` with the path that says most, and returns the timeline that it starts from.
static uint32_t walk_best_path(const struct timelines *timelines, uint64_t *entry_ns)
{
	const struct profile *profile = timelines->profile;
	uint32_t start = profile_waiting_event(profile) ? main_timeline(timelines) : 0;
	critical_path_walk(timelines, start, entry_ns);
	uint32_t busiest = busiest_timeline(timelines);
	const struct timeline *rival = &timelines->all.items[busiest];
	bool rival_works =
		percent_of(rival->running_ns, profile->end_ns - profile->start_ns) >= IDLE_PERCENT;
	if (start && !(rival_works && is_dead_end(profile, entry_ns)))
		return start;
	memset(entry_ns, 0, profile->entries.count * sizeof *entry_ns);
	critical_path_walk(timelines, busiest, entry_ns);
	return busiest;
}

static bool all_blocked(const struct timelines *timelines)
{
	uint64_t total_ns = 0;
	vector_for_each(timeline, &timelines->all) {
		// Of a thread that had ended before the rest got stuck, there is nothing to say.
		if (timeline->unfinished_ns &&
		    percent_of(timeline->unfinished_ns, span_ns(timeline)) < 90)
			return false;
		if (!timeline->unfinished_ns &&
		    percent_of(span_ns(timeline),
			       timelines->profile->end_ns - timelines->profile->start_ns) > 10)
			return false;
		total_ns += timeline->unfinished_ns;
	}
	return total_ns > 0;
}

static void mark_idle(const struct timelines *timelines, const uint64_t *entry_ns,
		      struct bottleneck *out)
{
	const struct profile *profile = timelines->profile;
	SCOPED(memory_release) bool *matters = memory_alloc(timelines->all.count, sizeof *matters);
	for (size_t i = 0; i < profile->entries.count; i++) {
		const struct profile_entry *entry = &profile->entries.items[i];
		if (percent_of(entry_ns[i], out->total_ns) < BUSY_PERCENT)
			continue;
		matters[timelines->of_thread[entry->thread]] = true;
		matters[timelines->of_thread[entry->waker_thread]] = true;
	}
	for (uint32_t id = 0; id < timelines->all.count; id++) {
		const struct timeline *timeline = &timelines->all.items[id];
		const struct profile_thread *thread = &profile->threads.items[timeline->thread];
		matters[id] |= out->all_blocked || !timeline->count || thread->tid == thread->pid ||
			       !hardly_runs(timeline);
		out->idle_threads += !matters[id];
	}
	for (size_t id = 0; id < profile->threads.count; id++)
		out->idle[id] = !matters[timelines->of_thread[id]];
}

void bottleneck_find(const struct profile *profile, struct bottleneck *out)
{
	SCOPED(timelines_deinit) struct timelines timelines = { 0 };
	timelines_init(&timelines, profile);
	*out = (struct bottleneck){ .idle = memory_alloc(profile->threads.count, sizeof(bool)),
				    .all_blocked = all_blocked(&timelines) };
	SCOPED(memory_release)
	uint64_t *entry_ns = memory_alloc(profile->entries.count, sizeof *entry_ns);
	if (out->all_blocked) {
		for (size_t i = 0; i < profile->entries.count; i++)
			if (profile->entries.items[i].unfinished)
				entry_ns[i] = profile->entries.items[i].period;
	} else {
		const struct timeline *start =
			&timelines.all.items[walk_best_path(&timelines, entry_ns)];
		if (start->count) {
			uint32_t last =
				profile->moments.items[start->moments[start->count - 1]].entry;
			out->subject =
				profile->threads.items[profile->entries.items[last].thread].comm;
		}
	}
	group_findings(profile, entry_ns, out);
	mark_idle(&timelines, entry_ns, out);
	find_busiest_comm(&timelines, out);
}

void bottleneck_deinit(struct bottleneck *bottleneck)
{
	vector_deinit(&bottleneck->findings);
	free(bottleneck->idle);
}
