// The tables of a profile, and how samples enter them.
#include "base/text.h"
#include "base/units.h"
#include "profile/builder.h"

const char *profile_intern_string(struct profile *profile, const char *string)
{
	return string ? string_table_intern(&profile->builder->strings, string) : NULL;
}

uint32_t profile_intern_frame(struct profile *profile, const struct profile_frame *frame)
{
	struct hash_index *index = &profile->builder->frames;
	uint64_t hash = hash_mix((uintptr_t)frame->binary, frame->offset);
	uint32_t id;
	for (struct hash_probe probe = hash_probe_start(index, hash);
	     hash_probe_next(&probe, &id);) {
		const struct profile_frame *known = &profile->frames.items[id];
		if (known->offset == frame->offset && known->binary == frame->binary &&
		    known->cpumode == frame->cpumode && known->is_return == frame->is_return &&
		    known->is_cut == frame->is_cut)
			return id;
	}
	hash_index_add(index, hash, profile->frames.count);
	vector_push(&profile->frames, *frame);
	return profile->frames.count - 1;
}

uint32_t profile_intern_stack(struct profile *profile, uint32_t frame, uint32_t caller)
{
	// Most stacks come in runs, each right after its caller. Those are found there and left out
	// of the index, which then stays small enough for the cache.
	const struct profile_stack *stacks = profile->stacks.items;
	uint32_t id = caller + 1;
	if (id < profile->stacks.count) {
		if (stacks[id].frame == frame && stacks[id].caller == caller)
			return id;
		struct hash_index *index = &profile->builder->stacks;
		uint64_t hash = hash_mix(frame, caller);
		for (struct hash_probe probe = hash_probe_start(index, hash);
		     hash_probe_next(&probe, &id);)
			if (stacks[id].frame == frame && stacks[id].caller == caller)
				return id;
		hash_index_add(index, hash, profile->stacks.count);
	}
	vector_push(&profile->stacks, (struct profile_stack){ frame, caller });
	return profile->stacks.count - 1;
}

uint32_t profile_intern_thread(struct profile *profile, const struct profile_thread *thread)
{
	struct hash_index *index = &profile->builder->threads;
	uint64_t hash = hash_mix(hash_bytes(thread->comm, strlen(thread->comm)),
				 (uint64_t)thread->process << 32 | (uint32_t)thread->tid);
	uint32_t id;
	for (struct hash_probe probe = hash_probe_start(index, hash);
	     hash_probe_next(&probe, &id);) {
		const struct profile_thread *known = &profile->threads.items[id];
		if (known->tid == thread->tid && known->pid == thread->pid &&
		    known->process == thread->process && text_equal(known->comm, thread->comm))
			return id;
	}
	hash_index_add(index, hash, profile->threads.count);
	vector_push(&profile->threads, *thread);
	vector_last(&profile->threads)->comm = profile_intern_string(profile, thread->comm);
	return profile->threads.count - 1;
}

uint32_t profile_add_entry(struct profile *profile, const struct profile_entry *entry)
{
	struct hash_index *index = &profile->builder->entries;
	uint64_t hash = hash_bytes(entry, PROFILE_ENTRY_KEY_SIZE);
	uint32_t id;
	for (struct hash_probe probe = hash_probe_start(index, hash);
	     hash_probe_next(&probe, &id);) {
		struct profile_entry *known = &profile->entries.items[id];
		if (memcmp(known, entry, PROFILE_ENTRY_KEY_SIZE) == 0) {
			known->count += entry->count;
			known->period += entry->period;
			known->runqueue_ns += entry->runqueue_ns;
			known->period_squares += entry->period_squares;
			return id;
		}
	}
	hash_index_add(index, hash, profile->entries.count);
	memcpy(vector_add(&profile->entries), entry, sizeof *entry);
	return profile->entries.count - 1;
}

static uint32_t add_frame(struct profile *profile, const struct frame *frame)
{
	return profile_intern_frame(profile, &(struct profile_frame){
						     .binary = frame->binary,
						     .offset = frame_lookup_offset(frame),
						     .address = frame->address,
						     .cpumode = frame->cpumode,
						     .is_return = frame->is_return,
					     });
}

static uint32_t stack_root(struct profile *profile, bool is_cut)
{
	if (!is_cut)
		return 0;
	uint32_t frame = profile_intern_frame(profile, &(struct profile_frame){ .is_cut = true });
	return profile_intern_stack(profile, frame, 0);
}

static bool same_frame(const struct frame *a, const struct frame *b)
{
	return a->offset == b->offset && a->binary == b->binary && a->cpumode == b->cpumode &&
	       a->is_return == b->is_return;
}

static uint32_t add_stack(struct profile *profile, const struct stack *stack)
{
	struct profile_builder *builder = profile->builder;
	bool is_cut = stack->end != STACK_WHOLE;
	size_t most =
		is_cut == builder->recent_is_cut ? MIN(stack->depth, builder->recent.count) : 0;
	size_t shared = 0;
	while (shared < most && same_frame(&builder->recent.items[shared].frame,
					   &stack->frames[stack->depth - 1 - shared]))
		shared++;
	builder->recent.count = shared;
	builder->recent_is_cut = is_cut;

	uint32_t id = shared ? vector_last(&builder->recent)->stack : stack_root(profile, is_cut);
	for (size_t i = stack->depth - shared; i--;) {
		const struct frame *frame = &stack->frames[i];
		id = profile_intern_stack(profile, add_frame(profile, frame), id);
		vector_push(&builder->recent, (struct recent_frame){ *frame, id });
	}
	return id;
}

static uint32_t add_thread(struct profile *profile, const struct task *task)
{
	struct profile_thread thread = {
		.pid = task->pid,
		.tid = task->tid,
		.process = profile_task_process(profile, task),
		.comm = task->comm,
	};
	return profile_intern_thread(profile, &thread);
}

static void describe_wait(struct profile *profile, const struct sample *sample,
			  struct profile_entry *entry)
{
	const struct wait_fields *wait = &sample->fields->wait;
	// Another tool's waits come without details.
	entry->reason = wait->reason ? wait->reason : WAIT_UNKNOWN;
	entry->unfinished = wait->unfinished;
	entry->runqueue_ns =
		wait->reason == WAIT_CPU ? sample->period : MIN(wait->runqueue_ns, sample->period);
	if (!profile->settings.wakers)
		return;
	entry->waker_kind = wait->waker_kind;
	if (wait->waker_kind == WAKER_THREAD || wait->waker_kind == WAKER_OUTSIDE)
		entry->waker_thread = add_thread(profile, &sample->waker);
	if (sample->waker_stack.depth)
		entry->waker_stack = add_stack(profile, &sample->waker_stack);
}

// Sets all that does not depend on where the code was.
static void describe_circumstances(struct profile *profile, const struct sample *sample,
				   struct profile_entry *entry)
{
	const struct profile_settings *settings = &profile->settings;
	uint64_t time_ns = sample->fields->time_ns;
	entry->event = sample->event->index;
	entry->thread = add_thread(profile, &sample->task);
	if (settings->cpus)
		entry->cpu = sample->fields->cpu;
	if (settings->cgroups)
		entry->cgroup = profile_intern_string(profile, sample->cgroup);
	if (settings->time_quantum_ns)
		entry->slice_ns = time_ns - time_ns % settings->time_quantum_ns;
	if (settings->describe) {
		struct buffer *text = &profile->builder->text;
		text->size = 0;
		settings->describe(settings->describe_context, sample, text);
		entry->description = profile_intern_string(profile, buffer_text(text));
	}
	if (event_is_wait(sample->event))
		describe_wait(profile, sample, entry);
}

static void add_branches(struct profile *profile, const struct sample *sample,
			 struct profile_entry *entry)
{
	entry->count = entry->period = 1;
	entry->period_squares = 1;
	entry->runqueue_ns = 0;
	for (size_t i = 0; i < sample->fields->branches.count; i++) {
		struct branch branch = branch_at(&sample->fields->branches, i);
		struct frame from = sample_locate(sample, branch.from);
		struct frame to = sample_locate(sample, branch.to);
		entry->leaf = add_frame(profile, &to);
		entry->stack = profile_intern_stack(profile, entry->leaf, 0);
		entry->branch_source = add_frame(profile, &from);
		entry->predicted = branch.predicted;
		entry->mispredicted = branch.mispredicted;
		entry->in_transaction = branch.in_transaction;
		entry->aborted = branch.aborted;
		entry->branch_cycles = branch.cycles;
		profile_add_entry(profile, entry);
	}
}

static void add_whole_sample(struct profile *profile, const struct sample *sample,
			     struct profile_entry *entry)
{
	bool stacks = profile->settings.stacks;
	entry->leaf = add_frame(profile, &sample->leaf);
	if (stacks && sample->stack.depth) {
		entry->stack = add_stack(profile, &sample->stack);
	} else {
		uint32_t root = stack_root(profile, stacks && sample->stack.end != STACK_WHOLE);
		entry->stack = profile_intern_stack(profile, entry->leaf, root);
	}
	entry->count = 1;
	entry->period = sample->period;
	entry->period_squares = (double)sample->period * (double)sample->period;
	uint32_t id = profile_add_entry(profile, entry);
	if (profile->settings.timeline)
		vector_push(&profile->moments, (struct profile_moment){
						       .time_ns = sample->fields->time_ns,
						       .period = sample->period,
						       .entry = id,
						       .summed = sample->fields->wait.summed,
					       });
}

static void extend_span(struct profile *profile, const struct sample *sample)
{
	uint64_t end_ns = sample->fields->time_ns, start_ns = end_ns;
	if (!end_ns)
		return;
	if (event_is_wait(sample->event) && !sample->fields->wait.summed && sample->period < end_ns)
		start_ns -= sample->period;
	profile->start_ns = profile->start_ns ? MIN(profile->start_ns, start_ns) : start_ns;
	profile->end_ns = MAX(profile->end_ns, end_ns);
}

// In pipe mode, events arrive among the records.
static void catch_up_with_events(struct profile *profile)
{
	for (size_t i = profile->events.count; i < profile->recording->events.count; i++) {
		vector_add(&profile->events)->desc = profile->recording->events.items[i];
		vector_add(&profile->builder->tallies);
	}
}

static struct error *take_sample(struct sink *sink, const struct sample *sample)
{
	struct profile *profile = CONTAINER_OF(sink, struct profile_builder, sink)->profile;
	const struct profile_settings *settings = &profile->settings;
	if (settings->filter && !filter_in_range(settings->filter, sample))
		return NULL;
	catch_up_with_events(profile);
	struct profile_event *event = &profile->events.items[sample->event->index];
	struct event_tally *tally = &profile->builder->tallies.items[sample->event->index];
	uint64_t count = settings->branches ? sample->fields->branches.count : 1;
	uint64_t period = settings->branches ? count : sample->period;
	// Every other sum is part of this one, so none of them can wrap either.
	if (__builtin_add_overflow(tally->period, period, &tally->period))
		return error_hint(error_create(0, "the periods of '%s' add up to more than 64 bits",
					       sample->event->name),
				  "the recording is damaged; 'dwell script' shows each sample");
	tally->count += count;
	event->total_count += count;
	event->total_period += period;
	if (settings->filter && !filter_matches(settings->filter, sample))
		return NULL;
	event->count += count;
	event->period += period;
	extend_span(profile, sample);

	struct profile_entry entry;
	memset(&entry, 0, sizeof entry);
	describe_circumstances(profile, sample, &entry);
	if (settings->branches)
		add_branches(profile, sample, &entry);
	else
		add_whole_sample(profile, sample, &entry);
	return NULL;
}

static struct error *take_sideband(struct sink *sink, const struct sideband_event *sideband)
{
	profile_follow_process(CONTAINER_OF(sink, struct profile_builder, sink)->profile, sideband);
	return NULL;
}

struct profile *profile_create(struct recording *recording, const struct profile_settings *settings)
{
	struct profile *profile = NEW(struct profile);
	profile->settings = *settings;
	profile->recording = recording;
	profile->builder = NEW(struct profile_builder);
	profile->builder->profile = profile;
	profile->builder->sink = (struct sink){
		.wants_stacks = settings->stacks || settings->wakers,
		.sample = take_sample,
		.sideband = take_sideband,
	};
	// Row 0 of each table stands for "none".
	vector_add(&profile->processes);
	vector_add(&profile->threads);
	vector_add(&profile->frames);
	vector_add(&profile->stacks);
	vector_add(&profile->sites);
	vector_add(&profile->functions);
	vector_add(&profile->builder->lives);
	profile->builder->named_frames = 1;
	catch_up_with_events(profile);
	return profile;
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	struct profile_builder *builder = profile->builder;
	vector_deinit(&profile->events);
	vector_deinit(&builder->tallies);
	vector_deinit(&profile->processes);
	vector_deinit(&profile->threads);
	vector_deinit(&profile->frames);
	vector_deinit(&profile->stacks);
	vector_deinit(&profile->entries);
	vector_deinit(&profile->moments);
	vector_deinit(&profile->sites);
	vector_deinit(&profile->functions);
	hash_index_deinit(&builder->frames);
	hash_index_deinit(&builder->stacks);
	hash_index_deinit(&builder->threads);
	hash_index_deinit(&builder->entries);
	hash_index_deinit(&builder->functions);
	string_table_deinit(&builder->strings);
	id_map_deinit(&builder->processes_by_serial);
	id_map_deinit(&builder->processes_by_pid);
	vector_deinit(&builder->lives);
	vector_deinit(&builder->recent);
	buffer_deinit(&builder->text);
	free(builder);
	free(profile);
}

struct sink *profile_as_sink(struct profile *profile)
{
	return &profile->builder->sink;
}

static double ns_per_period(const struct profile *profile, const struct event_desc *event)
{
	const struct event_tally *tally = &profile->builder->tallies.items[event->index];
	if (profile->settings.branches)
		return 0;
	if (event->unit == UNIT_NS)
		return 1;
	if (event->role != EVENT_RUNNING || !event->attr.freq || !event->attr.sample_freq ||
	    !tally->period)
		return 0;
	double seconds = (double)tally->count / (double)event->attr.sample_freq;
	return seconds * NS_PER_S / (double)tally->period;
}

void profile_complete_events(struct profile *profile)
{
	catch_up_with_events(profile);
	vector_for_each(event, &profile->events)
		event->ns_per_period = ns_per_period(profile, event->desc);
}

const struct profile_event *profile_running_event(const struct profile *profile)
{
	const struct profile_event *best = NULL;
	vector_for_each(event, &profile->events)
		if (event->ns_per_period > 0 && !event_is_wait(event->desc) &&
		    (!best || (!best->total_count && event->total_count)))
			best = event;
	return best;
}

const struct profile_event *profile_waiting_event(const struct profile *profile)
{
	vector_for_each(event, &profile->events)
		if (event_is_wait(event->desc))
			return event;
	return NULL;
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
