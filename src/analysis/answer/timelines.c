#include "analysis/answer/timelines.h"

uint64_t timelines_weigh(const struct timelines *timelines, const struct profile_entry *entry,
			 uint64_t period)
{
	return profile_time_ns(timelines->profile, entry, period);
}

static void assign_threads(struct timelines *timelines)
{
	const struct profile *profile = timelines->profile;
	SCOPED(id_map_deinit) struct id_map known = { 0 };
	vector_add(&timelines->all);
	for (uint32_t id = 1; id < profile->threads.count; id++) {
		const struct profile_thread *thread = &profile->threads.items[id];
		if (!thread->process)
			continue;
		struct id_entry *entry =
			id_map_put(&known, (uint64_t)thread->process << 32 | (uint32_t)thread->tid);
		if (!entry->number) {
			entry->number = timelines->all.count;
			vector_add(&timelines->all)->thread = id;
		}
		timelines->of_thread[id] = entry->number;
		if (thread->tid == thread->pid)
			timelines->of_process[thread->process] = entry->number;
	}
}

// The timeline that a moment belongs on, or NULL.
static struct timeline *timeline_of(struct timelines *timelines,
				    const struct profile_moment *moment)
{
	const struct profile_entry *entry = &timelines->profile->entries.items[moment->entry];
	uint32_t id = timelines->of_thread[entry->thread];
	return id && timelines_weigh(timelines, entry, moment->period) ? &timelines->all.items[id] :
									 NULL;
}

void timelines_init(struct timelines *timelines, const struct profile *profile)
{
	*timelines = (struct timelines){
		.profile = profile,
		.running = profile_running_event(profile),
		.of_thread = memory_alloc(profile->threads.count, sizeof(uint32_t)),
		.of_process = memory_alloc(profile->processes.count, sizeof(uint32_t)),
		.moments = memory_alloc(profile->moments.count, sizeof(uint32_t)),
	};
	assign_threads(timelines);
	vector_for_each(moment, &profile->moments) {
		struct timeline *timeline = timeline_of(timelines, moment);
		if (timeline)
			timeline->count++;
	}
	const uint32_t *next = timelines->moments;
	vector_for_each(timeline, &timelines->all) {
		timeline->moments = next;
		next += timeline->count;
		timeline->count = 0;
	}
	vector_for_each(moment, &profile->moments) {
		struct timeline *timeline = timeline_of(timelines, moment);
		if (!timeline)
			continue;
		size_t slot = timeline->moments - timelines->moments + timeline->count++;
		timelines->moments[slot] = moment - profile->moments.items;
		const struct profile_entry *entry = &profile->entries.items[moment->entry];
		uint64_t time_ns = timelines_weigh(timelines, entry, moment->period);
		*(entry->reason == WAIT_NONE ? &timeline->running_ns : &timeline->waiting_ns) +=
			time_ns;
		timeline->unfinished_ns += entry->unfinished ? time_ns : 0;
	}
}

void timelines_deinit(struct timelines *timelines)
{
	vector_deinit(&timelines->all);
	free(timelines->of_thread);
	free(timelines->of_process);
	free(timelines->moments);
}

size_t timelines_count_before(const struct timelines *timelines, const struct timeline *timeline,
			      uint64_t time_ns)
{
	size_t low = 0, high = timeline->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (timelines->profile->moments.items[timeline->moments[middle]].time_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
