#include "analysis/answer/timelines.h"

#include <ctype.h>

#include "base/containers/search.h"
#include "base/text.h"
#include "base/units.h"

#define EXIT_GRACE_NS (2 * NS_PER_MS)

static void assign_threads(struct timelines *timelines)
{
	const struct profile *profile = timelines->profile;
	vector_for_each(track, &profile->tracks)
		vector_push(&timelines->all, (struct timeline){ profile->threads.items });
	for (uint32_t id = 1; id < profile->threads.count; id++) {
		const struct profile_thread *thread = &profile->threads.items[id];
		if (!thread->process)
			continue;
		struct timeline *timeline = &timelines->all.items[thread->track];
		timeline->thread = thread;
		const char *name = thread->tid == thread->pid ?
					   profile->processes.items[thread->process].comm :
					   NULL;
		timeline->name = string_table_intern(
			&timelines->names, name ?: profile->tracks.items[thread->track].comm);
		timelines->of_thread[id] = thread->track;
		id_map_put(&timelines->of_tid, (uint32_t)thread->tid)->number = thread->track;
		if (thread->tid == thread->pid)
			timelines->of_process[thread->process] = thread->track;
	}
}

// "worker-*" for a thread named "worker-12"; NULL if the name has no number or is the process's.
static const char *name_pattern(struct timelines *timelines, const struct timeline *timeline)
{
	const char *name = timeline->name;
	const char *process = timelines->profile->processes.items[timeline->thread->process].comm;
	size_t length = name ? strlen(name) : 0, stem = length;
	while (stem && isdigit((unsigned char)name[stem - 1]))
		stem--;
	if (stem == length || timeline->thread->tid == timeline->thread->pid ||
	    (process && text_equal(process, name)))
		return NULL;
	SCOPED(memory_release) char *pattern = string_printf("%.*s*", (int)stem, name);
	return string_table_intern(&timelines->names, pattern);
}

static void merge_numbered_names(struct timelines *timelines)
{
	SCOPED(id_map_deinit) struct id_map shared = { 0 }; // The name for each pattern.
	vector_for_each(timeline, &timelines->all) {
		const char *pattern = name_pattern(timelines, timeline);
		struct id_entry *entry = id_map_put(&shared, (uintptr_t)pattern);
		bool is_alone = !entry->pointer || entry->pointer == timeline->name;
		entry->pointer = (void *)(is_alone ? timeline->name : pattern);
	}
	vector_for_each(timeline, &timelines->all) {
		const char *pattern = name_pattern(timelines, timeline);
		if (pattern)
			timeline->name = id_map_get(&shared, (uintptr_t)pattern);
	}
}

static void add_interval(struct timeline *timeline, struct interval interval, bool has_extent)
{
	if (!interval.time_ns)
		return;
	// Only a damaged file has a thread's samples out of order.
	if (timeline->intervals.count)
		interval.end_ns = MAX(interval.end_ns, vector_last(&timeline->intervals)->end_ns);
	interval.start_ns =
		interval.end_ns - (has_extent ? MIN(interval.time_ns, interval.end_ns) : 0);
	vector_push(&timeline->intervals, interval);
	timeline->time_ns += interval.time_ns;
	timeline->running_ns += interval.reason == WAIT_NONE ? interval.time_ns : 0;
	timeline->runnable_ns += interval.reason == WAIT_CPU ? interval.time_ns : 0;
}

static void add_moment(struct timelines *timelines, const struct profile_moment *moment)
{
	const struct profile *profile = timelines->profile;
	const struct profile_entry *entry = &profile->entries.items[moment->entry];
	struct timeline *timeline = &timelines->all.items[timelines->of_thread[entry->thread]];
	struct interval interval = { .end_ns = moment->time_ns, .entry = moment->entry };
	if (entry->reason == WAIT_NONE) {
		interval.time_ns = profile_time_ns(profile, entry, moment->period);
		add_interval(timeline, interval, false);
		return;
	}
	uint64_t runnable_ns = moment->period;
	if (entry->reason != WAIT_CPU && moment->runqueue_share < UINT16_MAX)
		runnable_ns =
			(uint64_t)((double)moment->period * moment->runqueue_share / UINT16_MAX);
	struct interval blocked = interval;
	blocked.reason = entry->reason;
	blocked.time_ns = moment->period - runnable_ns;
	blocked.end_ns -= moment->summed ? 0 : MIN(runnable_ns, moment->time_ns);
	add_interval(timeline, blocked, !moment->summed);
	timeline->unfinished_ns += entry->unfinished ? blocked.time_ns : 0;
	interval.reason = WAIT_CPU;
	interval.time_ns = runnable_ns;
	add_interval(timeline, interval, !moment->summed);
}

void timelines_init(struct timelines *timelines, const struct profile *profile)
{
	*timelines = (struct timelines){
		.profile = profile,
		.of_thread = memory_alloc(profile->threads.count, sizeof(uint32_t)),
		.of_process = memory_alloc(profile->processes.count, sizeof(uint32_t)),
		.overheads = overheads_find(profile),
		.wall_ns = profile->end_ns - profile->start_ns,
	};
	assign_threads(timelines);
	merge_numbered_names(timelines);
	vector_for_each(moment, &profile->moments) {
		const struct profile_entry *entry = &profile->entries.items[moment->entry];
		if (timelines->of_thread[entry->thread] &&
		    (entry->reason != WAIT_NONE ||
		     timelines->overheads[entry->stack] != OVERHEAD_TRACING))
			add_moment(timelines, moment);
	}
}

void timelines_deinit(struct timelines *timelines)
{
	vector_for_each(timeline, &timelines->all)
		vector_deinit(&timeline->intervals);
	vector_deinit(&timelines->all);
	free(timelines->of_thread);
	free(timelines->of_process);
	free(timelines->overheads);
	id_map_deinit(&timelines->of_tid);
	string_table_deinit(&timelines->names);
}

uint32_t interval_waker(const struct timelines *timelines, const struct interval *interval)
{
	const struct profile_entry *entry = interval_entry(timelines, interval);
	return reason_is_blocked(interval->reason) && entry->waker_kind == WAKER_THREAD ?
		       timelines->of_thread[entry->waker_thread] :
		       0;
}

size_t timeline_count_before(const struct timeline *timeline, uint64_t time_ns)
{
	return partition_point(i, timeline->intervals.count,
			       timeline->intervals.items[i].end_ns < time_ns);
}

bool timeline_ends_by(const struct timeline *timeline, uint64_t time_ns)
{
	uint64_t later_ns = 0;
	for (size_t i = timeline->intervals.count; i-- && later_ns <= EXIT_GRACE_NS;) {
		const struct interval *interval = &timeline->intervals.items[i];
		if (interval->end_ns <= time_ns)
			break;
		later_ns += interval->reason == WAIT_CPU ? 0 : interval->time_ns;
	}
	return later_ns <= EXIT_GRACE_NS;
}
