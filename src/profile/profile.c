// The tables of a profile, and what can be read off them.
#include "profile/builder.h"

struct profile *profile_create(struct recording *recording, const struct profile_settings *settings)
{
	struct profile *profile = NEW(struct profile);
	struct profile_builder *builder = NEW(struct profile_builder);
	*profile = (struct profile){ .settings = *settings,
				     .recording = recording,
				     .builder = builder };
	builder->profile = profile;
	// Row 0 of each table stands for "none".
	vector_add(&profile->processes);
	vector_add(&profile->tracks);
	vector_add(&profile->threads);
	vector_add(&profile->binaries);
	vector_add(&profile->frames);
	vector_add(&profile->stacks);
	vector_add(&profile->sites);
	vector_add(&profile->functions);
	vector_add(&profile->label_values);
	vector_add(&builder->lives);
	vector_add(&builder->binaries);
	struct label_set no_labels = { 0 };
	intern(&profile->label_sets, no_labels);
	builder->named_frames = 1;
	profile_catch_up_with_events(profile);
	return profile;
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	vector_deinit(&profile->events);
	interned_deinit(&profile->processes);
	interned_deinit(&profile->tracks);
	interned_deinit(&profile->threads);
	vector_deinit(&profile->binaries);
	interned_deinit(&profile->frames);
	interned_deinit(&profile->stacks);
	interned_deinit(&profile->entries);
	vector_deinit(&profile->moments);
	vector_deinit(&profile->blocks);
	vector_deinit(&profile->sites);
	interned_deinit(&profile->functions);
	interned_deinit(&profile->label_values);
	interned_deinit(&profile->label_sets);

	struct profile_builder *builder = profile->builder;
	vector_deinit(&builder->tallies);
	string_table_deinit(&builder->strings);
	arena_deinit(&builder->arena);
	interned_deinit(&builder->binaries);
	id_map_deinit(&builder->processes_by_serial);
	id_map_deinit(&builder->processes_by_pid);
	vector_deinit(&builder->lives);
	vector_deinit(&builder->recent);
	running_threads_deinit(&builder->running);
	buffer_deinit(&builder->text);
	id_map_deinit(&builder->block_positions);
	vector_deinit(&builder->releases);
	recording_destroy(builder->merged_events);
	interned_deinit(&builder->merged_sites);
	free(builder);
	free(profile);
}

void profile_catch_up_with_events(struct profile *profile)
{
	for (size_t i = profile->events.count; i < profile->recording->events.count; i++) {
		vector_add(&profile->events)->desc = profile->recording->events.items[i];
		vector_add(&profile->builder->tallies);
	}
}

const char *profile_intern_string(struct profile *profile, const char *string)
{
	return string ? string_table_intern(&profile->builder->strings, string) : NULL;
}

const struct profile_binary *profile_intern_binary(struct profile *profile,
						   struct profile_binary binary)
{
	binary.id = intern_by_key(&profile->builder->binaries, binary, kind);
	if (binary.id == profile->binaries.count) {
		struct profile_binary *kept = arena_alloc(&profile->builder->arena, sizeof *kept);
		*kept = binary;
		vector_push(&profile->binaries, kept);
	}
	return profile->binaries.items[binary.id];
}

void profile_rename_binary(struct profile *profile, uint32_t id, const struct profile_binary *like)
{
	enum { KERNEL_COMM_LENGTH = 15 };
	struct profile_binary *binary = (struct profile_binary *)profile->binaries.items[id];
	SCOPED(memory_release) char *comm = string_copy_n(like->name, KERNEL_COMM_LENGTH);
	vector_for_each(thread, &profile->threads)
		if (thread->comm && strncmp(thread->comm, binary->name, KERNEL_COMM_LENGTH) == 0)
			thread->comm = profile_intern_string(profile, comm);
	binary->name = profile_intern_string(profile, like->name);
	binary->path = profile_intern_string(profile, like->path);
}

uint32_t profile_intern_thread(struct profile *profile, struct profile_thread thread)
{
	thread.comm = profile_intern_string(profile, thread.comm);
	size_t known = profile->threads.count;
	uint32_t id = intern_by_key(&profile->threads, thread, process);
	if (id == known) {
		struct profile_track track = { thread.process, thread.tid };
		uint32_t track_id = intern_by_key(&profile->tracks, track, tid);
		profile->threads.items[id].track = track_id;
		profile->tracks.items[track_id].comm = thread.comm;
	}
	return id;
}

uint32_t profile_intern_label(struct profile *profile, struct label_value value)
{
	value.text = profile_intern_string(profile, value.text);
	return intern(&profile->label_values, value);
}

uint32_t profile_add_entry(struct profile *profile, const struct profile_entry *entry)
{
	size_t known = profile->entries.count;
	uint32_t id = intern_by_key(&profile->entries, *entry, aborted);
	if (id < known) {
		struct profile_entry *sums = &profile->entries.items[id];
		sums->count += entry->count;
		sums->period += entry->period;
		sums->runqueue_ns += entry->runqueue_ns;
		sums->period_squares += entry->period_squares;
	}
	return id;
}

const struct profile_event *profile_find_event(const struct profile *profile, enum event_role role)
{
	vector_for_each(event, &profile->events)
		if (event->role == role)
			return event;
	return NULL;
}

bool profile_role_is_open(const struct profile *profile, const struct event_desc *desc)
{
	vector_for_each(event, &profile->events)
		if (event->role == desc->role && !events_are_complementary(event->desc, desc))
			return false;
	return true;
}

const char *profile_waker_name(const struct profile *profile, const struct profile_entry *entry)
{
	return entry->waker_thread ? profile->threads.items[entry->waker_thread].comm :
				     waker_kind_name(entry->waker_kind);
}

static uint32_t track_of(const struct profile *profile, const struct profile_moment *moment)
{
	return profile->threads.items[profile->entries.items[moment->entry].thread].track;
}

struct buckets profile_moments_by_track(const struct profile *profile)
{
	size_t count = profile->moments.count;
	SCOPED(memory_release) uint32_t *tracks = memory_alloc(count, sizeof *tracks);
	for (size_t i = 0; i < count; i++)
		tracks[i] = track_of(profile, &profile->moments.items[i]);
	return buckets_sort(NULL, count, tracks, profile->tracks.count);
}

uint32_t profile_user_stack(const struct profile *profile, uint32_t stack)
{
	for (; stack; stack = profile->stacks.items[stack].caller) {
		const struct profile_frame *frame =
			&profile->frames.items[profile->stacks.items[stack].frame];
		if (frame->cpumode != PERF_RECORD_MISC_KERNEL && !frame->is_cut)
			break;
	}
	return stack;
}

void profile_stack_sites(const struct profile *profile, uint32_t stack, u32_vector *sites)
{
	sites->count = 0;
	for (; stack; stack = profile->stacks.items[stack].caller) {
		const struct profile_frame *frame =
			&profile->frames.items[profile->stacks.items[stack].frame];
		vector_reserve(sites, frame->site_count);
		for (uint32_t i = 0; i < frame->site_count; i++)
			sites->items[sites->count++] = frame->first_site + i;
	}
}
