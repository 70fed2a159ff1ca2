// How samples enter a profile.
#include "base/units.h"
#include "profile/builder.h"

static uint32_t add_frame(struct profile *profile, const struct frame *frame)
{
	uint64_t offset = frame_lookup_offset(frame);
	uint32_t *guess = &profile->builder->frame_guesses[hash_mix(0, offset) % FRAME_GUESSES];
	const struct profile_frame *known = &profile->frames.items[*guess];
	if (known->offset == offset && known->binary == frame->binary &&
	    known->cpumode == frame->cpumode && known->is_return == frame->is_return && *guess)
		return *guess;
	return *guess = profile_intern_frame(profile, &(struct profile_frame){
							      .binary = frame->binary,
							      .offset = offset,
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

	// Frames do not depend on each other as stacks do, so their cache misses overlap.
	uint32_t id = shared ? vector_last(&builder->recent)->stack : stack_root(profile, is_cut);
	vector_reserve(&builder->recent, stack->depth - shared);
	builder->recent.count = stack->depth;
	struct recent_frame *recent = builder->recent.items;
	for (size_t i = shared; i < stack->depth; i++) {
		recent[i].frame = stack->frames[stack->depth - 1 - i];
		recent[i].stack = add_frame(profile, &recent[i].frame);
	}
	for (size_t i = shared; i < stack->depth; i++)
		id = recent[i].stack = profile_intern_stack(profile, recent[i].stack, id);
	return id;
}

static uint32_t add_thread(struct profile *profile, const struct task *task)
{
	struct profile_builder *builder = profile->builder;
	if (builder->recent_thread && memcmp(task, &builder->recent_task, sizeof *task) == 0)
		return builder->recent_thread;
	struct profile_thread thread = {
		.pid = task->pid,
		.tid = task->tid,
		.process = profile_task_process(profile, task),
		.comm = task->comm,
	};
	builder->recent_task = *task;
	return builder->recent_thread = profile_intern_thread(profile, thread);
}

static void describe_wait(struct profile *profile, const struct sample *sample,
			  struct profile_entry *entry)
{
	const struct wait_fields *wait = &sample->fields->wait;
	// Another tool's waits come without details.
	entry->reason = wait->reason ? wait->reason : WAIT_UNKNOWN;
	entry->unfinished = wait->unfinished;
	if (!profile->settings.wakers)
		return;
	entry->waker_kind = wait->waker_kind;
	if (wait->waker_kind == WAKER_THREAD || wait->waker_kind == WAKER_OUTSIDE)
		entry->waker_thread = add_thread(profile, &sample->waker);
	if (sample->waker_stack.depth)
		entry->waker_stack = add_stack(profile, &sample->waker_stack);
}

static bool keeps_parallelism(const struct profile *profile)
{
	return profile->settings.labels.kept >> LABEL_PARALLELISM & 1;
}

static uint32_t find_parallelism(struct profile *profile, const struct sample *sample)
{
	return keeps_parallelism(profile) ?
		       running_threads_at(&profile->builder->running, profile->recording, sample) :
		       0;
}

static uint32_t add_labels(struct profile *profile, const struct sample *sample,
			   uint32_t parallelism)
{
	const struct label_settings *settings = &profile->settings.labels;
	uint32_t kept = settings->kept | event_is_wait(sample->event) << LABEL_REASON;
	if (!kept)
		return 0;
	const struct label_source source = { sample, settings, &profile->builder->text,
					     parallelism };
	struct label_set set = { 0 };
	struct label_value value;
	for (enum label label = 0; label < LABEL_COUNT; label++)
		if (kept >> label & 1 && label_read(label, &source, &value))
			set.values[label] = profile_intern_label(profile, value);
	return intern(&profile->label_sets, set);
}

static void add_branches(struct profile *profile, const struct sample *sample,
			 struct profile_entry *entry)
{
	entry->count = entry->period = 1;
	entry->period_squares = 1;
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
			     const struct sample_extent *extent, struct profile_entry *entry)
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
	entry->period = extent->period;
	entry->runqueue_ns = extent->runqueue_ns;
	bool is_block = heap_event_kind(sample->event);
	entry->period_squares = is_block ? heap_variance(extent->period, sample->fields->weight) :
					   (double)extent->period * (double)extent->period;
	uint32_t id = profile_add_entry(profile, entry);
	if (is_block && profile->settings.timeline)
		profile_add_block(profile, sample, id);
	if (profile->settings.timeline)
		vector_push(&profile->moments,
			    (struct profile_moment){
				    .time_ns = extent->end_ns,
				    .period = extent->period,
				    .entry = id,
				    .summed = sample->fields->wait.summed,
				    .runqueue_share = (uint16_t)(percent_of(entry->runqueue_ns,
									    entry->period) /
									 100 * UINT16_MAX +
								 0.5),
			    });
}

static void extend_span(struct profile *profile, const struct sample_extent *extent)
{
	if (!extent->end_ns)
		return;
	profile->start_ns = MIN(profile->start_ns ?: UINT64_MAX, extent->start_ns);
	profile->end_ns = MAX(profile->end_ns, extent->end_ns);
}

static struct error *take_sample(struct sink *sink, const struct sample *sample)
{
	struct profile *profile = CONTAINER_OF(sink, struct profile_builder, sink)->profile;
	const struct profile_settings *settings = &profile->settings;
	uint32_t parallelism = find_parallelism(profile, sample);
	struct sample_extent extent = sample_extent(sample);
	if (settings->filter && !filter_clip(settings->filter, sample, &extent))
		return NULL;
	if (sample->event->index >= profile->events.count)
		profile_catch_up_with_events(profile);
	struct profile_event *event = &profile->events.items[sample->event->index];
	struct event_tally *tally = &profile->builder->tallies.items[sample->event->index];
	uint64_t count = settings->branches ? sample->fields->branches.count : 1;
	uint64_t period = settings->branches ? count : extent.period;
	// Every other sum is part of this one, so none of them can wrap either.
	if (__builtin_add_overflow(tally->period, period, &tally->period))
		return error_hint(error_create(0, "the periods of '%s' add up to more than 64 bits",
					       sample->event->name),
				  "the recording is damaged; 'dwell script' shows each sample");
	tally->count += count;
	event->total_count += count;
	event->total_period += period;
	if (settings->filter && !filter_matches(settings->filter, sample)) {
		event->filtered_squares +=
			(double)period * (settings->branches ? 1 : (double)period);
		event->filtered_latency += latency_of(period, parallelism);
		return NULL;
	}
	event->count += count;
	event->period += period;
	extend_span(profile, &extent);

	struct profile_entry entry = { .event = sample->event->index,
				       .thread = add_thread(profile, &sample->task),
				       .labels = add_labels(profile, sample, parallelism) };
	const struct profile_thread *thread = &profile->threads.items[entry.thread];
	profile->tracks.items[thread->track].comm =
		thread->comm; // It may have an earlier name again.
	if (event_is_wait(sample->event))
		describe_wait(profile, sample, &entry);
	if (settings->branches)
		add_branches(profile, sample, &entry);
	else
		add_whole_sample(profile, sample, &extent, &entry);
	return NULL;
}

static struct error *take_sideband(struct sink *sink, const struct sideband_event *sideband)
{
	struct profile_builder *builder = CONTAINER_OF(sink, struct profile_builder, sink);
	profile_follow_process(builder->profile, sideband);
	if (sideband->side->type == RECORD_HEAP_RELEASE && builder->profile->settings.timeline)
		profile_add_release(builder->profile, sideband->record);
	if (keeps_parallelism(builder->profile))
		running_threads_follow(&builder->running, sideband);
	return NULL;
}

struct sink *profile_as_sink(struct profile *profile)
{
	struct sink *sink = &profile->builder->sink;
	sink->wants_stacks = profile->settings.stacks || profile->settings.wakers;
	sink->sample = take_sample;
	sink->sideband = take_sideband;
	return sink;
}
