#include "stream/pipeline.h"

#include "base/text.h"
#include "base/thread.h"
#include "format/spans.h"
#include "model/call_stack.h"
#include "runtime/runtime_set.h"
#include "stream/deferred.h"
#include "stream/order.h"
#include "stream/tally.h"
#include "stream/workers.h"

// A record takes three steps. It is admitted, which brings the machine up to its time; its stacks
// are unwound, by any thread; and it is delivered to the sink. Records travel in batches between
// the first step and the last, and skip that when nothing ahead of them needs unwinding.
enum {
	BATCH_ITEMS = 64,
	LONE_BATCH_ITEMS = 16, // Without workers, a batch only serves to fetch stacks ahead.
	BATCH_BYTES = 1 << 20, // Of records, so that deep stacks do not tie up a source's memory.
	PREFETCHED_ITEMS = 2,
	MAX_WORKERS = 15, // Delivery is serial, and cannot keep more of them busy.
	LIVE_CPUS_PER_WORKER = 4,
	RECORDS_PER_PROGRESS = 1024,
	SAMPLES_PER_PREFETCH = 128,
};

// One thread's stack in a sample: its own, or its waker's.
struct pending_stack {
	struct task_snapshot snapshot;
	bool needs_walk;
	struct unwound_stack walk;
};

struct pending_record {
	struct record record;
	union {
		struct {
			struct sample_fields fields;
			struct pending_stack own, waker;
		};
		struct {
			struct side_record side;
			struct sideband_event sideband;
		};
	};
};

struct batch {
	struct pending_record items[BATCH_ITEMS];
	size_t count, bytes;
	u64_vector addresses;
	struct batch *next_spare;
};

struct pipeline {
	struct source *source;
	struct pipeline_settings settings;
	struct binary_set *binaries;
	struct machine *machine;
	struct tally tally;
	struct sink *sink;
	struct notes *notes;
	uint64_t admitted; // Samples.
	bool kernel_prefetched;

	struct workers *workers;
	bool has_workers;
	struct unwinder *unwinders[MAX_WORKERS + 1]; // By worker; each makes its own.
	struct batch *filling, *spare;
	frame_vector frames, waker_frames;
	struct mapping_cache mappings;
	struct sample raw_sample; // Kept, as clearing one takes as long as all else.

	struct runtime_set *runtimes; // NULL unless the source has a runtime_host.
	struct frame_chooser chooser;
	frame_vector chosen_frames, chosen_waker_frames;
};

static struct unwinder *get_unwinder(struct pipeline *pipeline, unsigned worker)
{
	if (!pipeline->unwinders[worker])
		pipeline->unwinders[worker] = unwinder_create();
	return pipeline->unwinders[worker];
}

static void drop_unwinders(struct pipeline *pipeline)
{
	for (size_t i = 0; i < ARRAY_SIZE(pipeline->unwinders); i++)
		unwinder_destroy(TAKE(pipeline->unwinders[i]));
}

static void batch_destroy(struct batch *batch)
{
	vector_deinit(&batch->addresses);
	free(batch);
}

static void drop_spare_batches(struct pipeline *pipeline)
{
	for (struct batch *batch; (batch = pipeline->spare); batch_destroy(batch))
		pipeline->spare = batch->next_spare;
}

static void unwind_stack(const struct pipeline *pipeline, struct unwinder *unwinder,
			 struct batch *batch, struct pending_stack *stack,
			 const struct raw_stack *raw)
{
	if (!stack->needs_walk)
		return;
	struct walk_settings settings = { pipeline->source->recording->host.arch,
					  pipeline->source->is_live, MAX_USER_FRAMES,
					  pipeline->source->shared_rules };
	stack->walk =
		call_stack_walk(unwinder, &settings, raw, &stack->snapshot, &batch->addresses);
}

static void unwind_batch(void *context, unsigned worker, void *job)
{
	struct pipeline *pipeline = context;
	struct batch *batch = job;
	struct unwinder *unwinder = get_unwinder(pipeline, worker);
	const struct pending_record *fetched = batch->items, *end = fetched + batch->count;
	for (struct pending_record *item = batch->items; item < end; item++) {
		for (; fetched < end && fetched - item <= PREFETCHED_ITEMS; fetched++)
			if (fetched->record.type == PERF_RECORD_SAMPLE)
				unwinder_prefetch(unwinder, &fetched->fields.stack);
		if (item->record.type != PERF_RECORD_SAMPLE)
			continue;
		unwind_stack(pipeline, unwinder, batch, &item->own, &item->fields.stack);
		unwind_stack(pipeline, unwinder, batch, &item->waker,
			     &item->fields.wait.waker_stack);
	}
}

// A file is to be read as soon as can be. A live target is to be disturbed as little as can be, and
// handing stacks to another CPU's cache costs it more than it saves.
static unsigned workers_for(const struct source *source)
{
	unsigned cpus = thread_cpu_count();
	return MIN(source->is_live ? cpus / LIVE_CPUS_PER_WORKER : cpus - 1, MAX_WORKERS);
}

struct pipeline *pipeline_create(struct source *source, const struct pipeline_settings *settings,
				 struct notes *notes)
{
	struct pipeline *pipeline = NEW(struct pipeline);
	pipeline->source = source->is_live || settings->file_order ?
				   source :
				   deferred_create(order_create(source));
	pipeline->settings = *settings;
	pipeline->settings.binaries.live = source->is_live;
	pipeline->binaries =
		binary_set_create(&pipeline->settings.binaries, source->recording, notes);
	pipeline->machine =
		machine_create(pipeline->binaries, settings->binaries.guest_mount != NULL);
	pipeline->notes = notes;
	pipeline->chooser.functions = machine_functions(pipeline->machine);
	pipeline->tally.recording = source->recording;
	unsigned workers = workers_for(source);
	pipeline->workers = workers_create(workers, unwind_batch, pipeline);
	pipeline->has_workers = workers > 0;
	pipeline->filling = NEW(struct batch);
	return pipeline;
}

void pipeline_destroy(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	workers_destroy(pipeline->workers);
	batch_destroy(pipeline->filling);
	vector_deinit(&pipeline->frames);
	vector_deinit(&pipeline->waker_frames);
	vector_deinit(&pipeline->chosen_frames);
	vector_deinit(&pipeline->chosen_waker_frames);
	frame_chooser_deinit(&pipeline->chooser);
	runtime_set_destroy(pipeline->runtimes);
	mapping_cache_deinit(&pipeline->mappings);
	tally_deinit(&pipeline->tally);
	machine_destroy(pipeline->machine);
	binary_set_destroy(pipeline->binaries);
	source_destroy(pipeline->source);
	free(pipeline);
}

struct recording *pipeline_recording(const struct pipeline *pipeline)
{
	return pipeline->source->recording;
}

struct binary_set *pipeline_binaries(const struct pipeline *pipeline)
{
	return pipeline->binaries;
}

struct machine *pipeline_machine(const struct pipeline *pipeline)
{
	return pipeline->machine;
}

const struct function_table *pipeline_functions(const struct pipeline *pipeline)
{
	return pipeline->chooser.functions;
}

// dwell's own files carry the names that they need.
static bool needs_names(const struct pipeline *pipeline)
{
	return pipeline->sink->sample && !pipeline->sink->ignores_names &&
	       (pipeline->source->is_live || !pipeline->source->recording->dwell_version);
}

// Names are loaded beside the reading: the kernel's, which take longest, and in a file those of the
// binaries that most samples are in.
static void prefetch_names(struct pipeline *pipeline, const struct sample_fields *fields,
			   const struct task_snapshot *snapshot)
{
	const struct mapping *mapping = NULL;
	if (fields->cpumode == PERF_RECORD_MISC_KERNEL && !pipeline->kernel_prefetched) {
		pipeline->kernel_prefetched = true;
		mapping = &snapshot->kernel_space->image;
	} else if (++pipeline->admitted % SAMPLES_PER_PREFETCH == 0 && !pipeline->source->is_live &&
		   pipeline->has_workers) {
		mapping = address_space_find(snapshot->user_space, fields->ip);
	}
	if (mapping && needs_names(pipeline))
		binary_set_prefetch(pipeline->binaries, mapping->binary);
}

// A stack in a language's runtime is unwound at once, and on this thread: names have to be read
// from the process before they change. Returns the runtime, or NULL if the stack is left to the
// workers.
static struct runtime_process *unwind_in_runtime(struct pipeline *pipeline,
						 struct pending_stack *pending,
						 struct raw_stack *raw, struct runtime_stack *stack)
{
	if (!pipeline->runtimes || !pending->needs_walk)
		return NULL;
	stack->tid = pending->snapshot.task.tid;
	stack->raw = raw;
	struct runtime_process *runtime =
		runtime_set_begin_stack(pipeline->runtimes, pending->snapshot.task.pid, stack);
	if (runtime) {
		struct walk_settings settings = { runtime->arch,   true,
						  MAX_USER_FRAMES, pipeline->source->shared_rules,
						  runtime,	   stack };
		pending->walk = call_stack_walk(get_unwinder(pipeline, 0), &settings, raw,
						&pending->snapshot, &pipeline->filling->addresses);
		pending->needs_walk = false;
	}
	raw->language_end = stack->end;
	return runtime;
}

// A thread that wants the GIL wakes itself by a timer, to ask for it. What held it up is the thread
// that was last sampled with the GIL during the wait. Returns that thread's stack, if there is one.
static struct unwound_stack blame_gil_holder(const struct gil_holder *holder,
					     struct sample_fields *fields, u64_vector *words)
{
	struct wait_fields *wait = &fields->wait;
	wait->reason = WAIT_GIL;
	if (wait->waker_kind == WAKER_THREAD || holder->tid == fields->tid ||
	    holder->time_ns + fields->period < fields->time_ns)
		return (struct unwound_stack){ 0 };
	wait->waker_kind = WAKER_THREAD;
	wait->waker_pid = fields->pid;
	wait->waker_tid = holder->tid;
	wait->waker_stack = (struct raw_stack){ .language_end = LANGUAGE_WHOLE };
	struct unwound_stack walk = { true, words->count, holder->addresses.count, holder->end,
				      holder->language_frames.count };
	vector_for_each(word, &holder->addresses)
		vector_push(words, *word);
	vector_for_each(word, &holder->language_frames)
		vector_push(words, *word);
	return walk;
}

static void unwind_own_in_runtime(struct pipeline *pipeline, struct pending_record *item)
{
	struct sample_fields *fields = &item->fields;
	enum wait_reason reason = fields->wait.reason;
	struct runtime_stack stack = { fields->time_ns,
				       .owner = reason ? OWNER_WAITS : OWNER_RUNS };
	const struct runtime_process *runtime =
		unwind_in_runtime(pipeline, &item->own, &fields->stack, &stack);
	if (stack.waits_for_gil && reason != WAIT_NONE && reason != WAIT_CPU)
		item->waker.walk = blame_gil_holder(runtime_gil_holder(runtime), fields,
						    &pipeline->filling->addresses);
}

static struct error *admit_sample(struct pipeline *pipeline, struct pending_record *item)
{
	struct sample_fields *fields = &item->fields;
	struct error *err = source_decode_sample(pipeline->source, &item->record, fields);
	if (err)
		return err;
	bool stacks = pipeline->sink->wants_stacks || pipeline->chooser.choice == FRAMES_OWN;
	item->own.needs_walk = stacks && call_stack_needs_walk(&fields->stack);
	item->waker.needs_walk = false;
	item->own.walk = item->waker.walk = (struct unwound_stack){ 0 };
	machine_locate(pipeline->machine, fields->pid, fields->tid, fields->cpumode,
		       &item->own.snapshot);
	prefetch_names(pipeline, fields, &item->own.snapshot);

	struct wait_fields *wait = &fields->wait;
	item->waker.snapshot = (struct task_snapshot){ .task = { .pid = -1, .tid = -1 } };
	if (pipeline->runtimes)
		unwind_own_in_runtime(pipeline, item);
	if (wait->waker_kind == WAKER_THREAD) {
		machine_locate(pipeline->machine, wait->waker_pid, wait->waker_tid,
			       PERF_RECORD_MISC_KERNEL, &item->waker.snapshot);
		item->waker.needs_walk = stacks && call_stack_needs_walk(&wait->waker_stack);
		struct runtime_stack stack = { fields->time_ns, .owner = OWNER_WAKES };
		unwind_in_runtime(pipeline, &item->waker, &wait->waker_stack, &stack);
	} else {
		item->waker.snapshot.kernel_space =
			address_space_hold(item->own.snapshot.kernel_space);
	}
	if (wait->waker_kind == WAKER_OUTSIDE)
		item->waker.snapshot.task = (struct task){ wait->waker_pid, wait->waker_tid };
	if (wait->waker_kind != WAKER_NONE && wait->waker_comm[0])
		text_copy(item->waker.snapshot.task.comm, COMM_SIZE, wait->waker_comm);
	chunk_hold(wait->waker_chunk);
	return NULL;
}

// On success the item holds all that it points to, until it is released.
static struct error *admit(struct pipeline *pipeline, struct pending_record *item)
{
	struct error *err;
	if (item->record.type == PERF_RECORD_SAMPLE) {
		err = admit_sample(pipeline, item);
	} else if (!(err = source_decode_side(pipeline->source, &item->record, &item->side))) {
		item->sideband = (struct sideband_event){ &item->record, &item->side };
		err = machine_apply(pipeline->machine, &item->sideband);
		if (pipeline->runtimes)
			runtime_set_apply(pipeline->runtimes, &item->side, item->sideband.binary);
	}
	if (err)
		return pipeline->source->name ? error_wrap(err, "%s", pipeline->source->name) : err;
	chunk_hold(item->record.chunk);
	return NULL;
}

static void release(struct pending_record *item)
{
	if (item->record.type == PERF_RECORD_SAMPLE) {
		task_snapshot_deinit(&item->own.snapshot);
		task_snapshot_deinit(&item->waker.snapshot);
		chunk_drop(item->fields.wait.waker_chunk);
	}
	chunk_drop(item->record.chunk);
}

static void place_stacks(struct pipeline *pipeline, const struct batch *batch,
			 const struct pending_record *item, struct sample *sample)
{
	const struct sample_fields *fields = &item->fields;
	bool lbr = sample->event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
	struct stack_sources sources = {
		.time_ns = fields->time_ns,
		.raw = &fields->stack,
		.snapshot = &item->own.snapshot,
		.cache = &pipeline->mappings,
		.walk = item->own.walk,
		.addresses = batch->addresses.items,
		.lbr_calls = lbr ? &fields->branches : NULL,
	};
	sample->stack = call_stack_place(&sources, &pipeline->frames);
	if (!sample->stack.depth && sample->stack.end != STACK_WHOLE)
		sample->stack = (struct stack){ &sample->leaf, 1, sample->stack.end };
	if (fields->wait.waker_kind == WAKER_NONE)
		return;
	sources = (struct stack_sources){
		.time_ns = fields->time_ns,
		.raw = &fields->wait.waker_stack,
		.snapshot = &item->waker.snapshot,
		.cache = &pipeline->mappings,
		.walk = item->waker.walk,
		.addresses = batch->addresses.items,
	};
	sample->waker_stack = call_stack_place(&sources, &pipeline->waker_frames);
}

static void take_language_frames(const struct batch *batch, const struct unwound_stack *walk,
				 struct raw_stack *raw)
{
	if (walk->language_count)
		raw->language_frames = (struct word_array){
			(const uint8_t *)&batch->addresses.items[walk->first + walk->count],
			walk->language_count
		};
}

static void choose_frames(struct pipeline *pipeline, struct sample *sample)
{
	const struct sample_fields *fields = sample->fields;
	const struct frame *native = sample->stack.frames;
	sample->stack = frames_choose(&pipeline->chooser, sample->stack,
				      &fields->stack.language_frames, &pipeline->chosen_frames);
	sample->waker_stack = frames_choose(&pipeline->chooser, sample->waker_stack,
					    &fields->wait.waker_stack.language_frames,
					    &pipeline->chosen_waker_frames);
	const struct frame *first = sample->stack.frames;
	bool leaf_is_in_stack = first != native && native->cpumode == sample->leaf.cpumode;
	if (first != native && (pipeline->chooser.choice == FRAMES_OWN || leaf_is_in_stack) &&
	    (first->binary != native->binary || first->offset != native->offset))
		sample->leaf = *first;
	if (!pipeline->sink->wants_stacks)
		sample->stack = sample->waker_stack = (struct stack){ 0 };
}

// What the user chose to leave out is not marked as cut.
static void limit_depth(struct stack *stack, size_t max_frames)
{
	if (max_frames && stack->depth >= max_frames)
		*stack = (struct stack){ stack->frames, max_frames, STACK_WHOLE };
}

static struct error *pass_sample(struct pipeline *pipeline, struct sample *sample)
{
	tally_sample(&pipeline->tally, sample);
	limit_depth(&sample->stack, pipeline->settings.max_frames);
	limit_depth(&sample->waker_stack, pipeline->settings.max_frames);
	return pipeline->sink->sample ? pipeline->sink->sample(pipeline->sink, sample) : NULL;
}

// A record that reads a group's counters gives a sample for each that has grown.
static struct error *pass_counters(struct pipeline *pipeline, struct sample *sample)
{
	const struct counter_values *counters = &sample->fields->counters;
	struct error *err = NULL;
	for (size_t i = 0; i < counters->count && !err; i++) {
		struct counter_value counter = counter_value_at(counters, i);
		sample->event = recording_find_event(pipeline->source->recording, counter.id);
		if (!sample->event)
			continue;
		// An inherited counter counts for each thread apart.
		uint64_t key =
			hash_mix(counter.id, sample->event->attr.inherit ? sample->task.tid : 0);
		sample->period = machine_advance_counter(pipeline->machine, key, counter.value);
		if (!sample->period)
			continue;
		err = pass_sample(pipeline, sample);
		sample->repeats_record = true;
	}
	return err;
}

static struct error *deliver_sample(struct pipeline *pipeline, const struct batch *batch,
				    struct pending_record *item)
{
	struct sample_fields *fields = &item->fields;
	take_language_frames(batch, &item->own.walk, &fields->stack);
	take_language_frames(batch, &item->waker.walk, &fields->wait.waker_stack);
	struct sample sample = {
		.event = item->record.event,
		.period = fields->period,
		.record = &item->record,
		.fields = fields,
		.task = item->own.snapshot.task,
		.cgroup = machine_cgroup_path(pipeline->machine, fields->cgroup),
		.leaf = call_stack_place_leaf(fields, &item->own.snapshot, &pipeline->mappings),
		.waker = item->waker.snapshot.task,
		.user_space = item->own.snapshot.user_space,
		.kernel_space = item->own.snapshot.kernel_space,
	};
	const struct span_set *spans = pipeline->source->recording->spans;
	if (spans)
		sample.span = span_set_find(spans, fields->pid, fields->tid, fields->time_ns);
	// The choice of frames may change the leaf too.
	if (pipeline->sink->wants_stacks || pipeline->chooser.choice == FRAMES_OWN ||
	    fields->stack.language_frames.count) {
		place_stacks(pipeline, batch, item, &sample);
		choose_frames(pipeline, &sample);
	}
	if (fields->counters.count && fields->counters.format & PERF_FORMAT_ID)
		return pass_counters(pipeline, &sample);
	return pass_sample(pipeline, &sample);
}

static struct error *deliver(struct pipeline *pipeline, const struct batch *batch,
			     struct pending_record *item)
{
	struct sink *sink = pipeline->sink;
	if (item->record.type == PERF_RECORD_SAMPLE)
		return deliver_sample(pipeline, batch, item);
	tally_record(&pipeline->tally, &item->side);
	return sink->sideband ? sink->sideband(sink, &item->sideband) : NULL;
}

// Empties a batch. After an error, or once the sink is done, its items are only released.
static struct error *deliver_batch(struct pipeline *pipeline, struct batch *batch,
				   struct error *err)
{
	for (struct pending_record *item = batch->items; item < batch->items + batch->count;
	     item++) {
		if (!err && !pipeline->sink->done)
			err = deliver(pipeline, batch, item);
		release(item);
	}
	batch->count = batch->bytes = batch->addresses.count = 0;
	return err;
}

static struct error *deliver_oldest(struct pipeline *pipeline, struct error *err)
{
	struct batch *batch = workers_collect(pipeline->workers);
	err = deliver_batch(pipeline, batch, err);
	batch->next_spare = pipeline->spare;
	pipeline->spare = batch;
	return err;
}

static void send_batch(struct pipeline *pipeline, bool wake)
{
	workers_give(pipeline->workers, pipeline->filling, wake);
	pipeline->filling = pipeline->spare ? pipeline->spare : NEW(struct batch);
	pipeline->spare = pipeline->filling->next_spare;
}

// Delivers all that has been admitted.
static struct error *drain(struct pipeline *pipeline, struct error *err)
{
	if (pipeline->filling->count)
		send_batch(pipeline, false);
	while (workers_pending(pipeline->workers))
		err = deliver_oldest(pipeline, err);
	return err;
}

// Moves the item that was just admitted on its way.
static struct error *advance(struct pipeline *pipeline, const struct pending_record *item)
{
	struct batch *batch = pipeline->filling;
	batch->count++;
	batch->bytes += item->record.size;
	bool needs_walk = item->record.type == PERF_RECORD_SAMPLE &&
			  (item->own.needs_walk || item->waker.needs_walk);
	if (batch->count == 1 && !needs_walk && !workers_pending(pipeline->workers))
		return deliver_batch(pipeline, batch, NULL);
	if (batch->count < (pipeline->has_workers ? BATCH_ITEMS : LONE_BATCH_ITEMS) &&
	    batch->bytes < BATCH_BYTES)
		return NULL;
	send_batch(pipeline, true);
	return workers_full(pipeline->workers) ? deliver_oldest(pipeline, NULL) : NULL;
}

// The short way for a sink with `only_raw_data`. Nothing needs unwinding, so nothing is ahead of
// the record. Returns false if the record has to go the usual way.
static bool pass_raw(struct pipeline *pipeline, struct pending_record *item, struct error **err)
{
	struct sink *sink = pipeline->sink;
	if (item->record.type != PERF_RECORD_SAMPLE || !item->record.event ||
	    !sample_fields_decode_raw(&item->record, &item->fields))
		return false;
	struct sample *sample = &pipeline->raw_sample;
	sample->event = item->record.event;
	sample->record = &item->record;
	sample->fields = &item->fields;
	pipeline->tally.recording->health.samples++;
	*err = sink->sample(sink, sample);
	return true;
}

// The record follows the sample that told the name, but is dated before it.
static struct error *pass_thread_name(struct pipeline *pipeline, struct side_record *side)
{
	const struct recording *recording = pipeline->source->recording;
	const struct event_desc *event = recording->events.items[0];
	side->id.id = event->ids.count ? event->ids.items[0] : 0;
	SCOPED(buffer_deinit) struct buffer encoded = { 0 };
	side_record_encode(event, side, &encoded);
	struct cursor bytes = cursor_make(encoded.bytes, encoded.size, false);
	struct pending_record item = { .side = *side };
	item.sideband = (struct sideband_event){ &item.record, &item.side };
	struct error *err = drain(pipeline, record_parse(recording, &bytes, &item.record));
	if (!err)
		err = machine_apply(pipeline->machine, &item.sideband);
	return err ? err : deliver(pipeline, NULL, &item);
}

static struct error *end_live_round(struct pipeline *pipeline, uint64_t time_ns)
{
	struct sink *sink = pipeline->sink;
	struct error *err = drain(pipeline, NULL);
	if (pipeline->runtimes)
		runtime_set_end_round(pipeline->runtimes);
	if (machine_close_unmapped(pipeline->machine, time_ns, sink->forget, sink))
		drop_unwinders(pipeline); // They know rules by the address of their table.
	return err || !sink->round ? err : sink->round(sink, pipeline->machine, time_ns);
}

struct error *pipeline_run(struct pipeline *pipeline, struct sink *sink)
{
	struct source *source = pipeline->source;
	const struct pipeline_settings *settings = &pipeline->settings;
	struct error *err = NULL, *unreadable = NULL;
	pipeline->sink = sink;
	pipeline->chooser.choice = sink->wants_native_frames ? FRAMES_NATIVE : settings->frames;
	if (source->runtime_host && sink->wants_stacks)
		pipeline->runtimes = runtime_set_create(
			source->runtime_host, machine_functions(pipeline->machine),
			source->recording->host.arch, pipeline->notes);
	bool only_raw = sink->only_raw_data && !source->decode_sample &&
			pipeline->chooser.choice != FRAMES_OWN;
	for (uint64_t count = 0; !err && !unreadable && !sink->done; count++) {
		if (count % RECORDS_PER_PROGRESS == 0 && settings->progress && source->progress)
			settings->progress(settings->progress_context, source->progress(source));
		struct pending_record *item = &pipeline->filling->items[pipeline->filling->count];
		if ((unreadable = source->next(source, &item->record)) ||
		    item->record.type == RECORD_END)
			break;
		if (only_raw && pass_raw(pipeline, item, &err))
			continue;
		if (source->is_live && item->record.type == RECORD_FINISHED_ROUND)
			err = end_live_round(pipeline, item->record.time_ns);
		else if (!(unreadable = admit(pipeline, item)))
			err = advance(pipeline, item);
		for (struct side_record name; !err && pipeline->runtimes &&
					      runtime_set_take_name(pipeline->runtimes, &name);)
			err = pass_thread_name(pipeline, &name);
	}
	// What came before a record that cannot be read is still delivered.
	err = drain(pipeline, err);
	drop_unwinders(pipeline);
	drop_spare_batches(pipeline);
	return error_first(err, unreadable);
}
