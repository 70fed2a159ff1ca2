#include "analysis/trace/call_trace.h"

#include <fnmatch.h>

#include "base/text.h"
#include "base/units.h"
#include "capture/syscalls/call_object.h"

// In a live trace, a call that has not returned after this long is shown as it is so far.
#define PATIENCE_NS (500 * NS_PER_MS)

struct known_call {
	const struct signature *signature;
	struct signature *owned; // It, unless the catalog has it.
	bool is_selected;
};

struct known_event {
	bool is_known;
	struct call_edge edge;
	bool is_listed, switches_on, switches_off;
};

struct thread_call {
	struct traced_call call;
	bool is_open;
	uint64_t losses; // The trace's, at the entry.
};

struct call_trace {
	struct sink sink;
	struct trace_settings settings;
	struct id_map calls_by_number, threads;
	VECTOR(struct known_event) events;
	bool is_off;
	uint64_t losses, listed, latest_ns;
	struct buffer object_name;
};

// Takes `owned`. An open call may point at the first signature of a number, so that one stays.
static const struct known_call *learn_call(struct call_trace *trace, int64_t number,
					   struct signature *owned)
{
	struct id_entry *entry = id_map_put(&trace->calls_by_number, number);
	if (entry->pointer) {
		signature_destroy(owned);
		return entry->pointer;
	}
	const struct syscall_settings *asked = trace->settings.syscalls;
	const struct signature *signature = owned;
	if (!signature && asked->catalog)
		signature = syscall_catalog_signature(asked->catalog, number);
	if (!signature)
		signature = owned = signature_make_up(number);
	struct known_call *known = entry->pointer = NEW(struct known_call);
	*known = (struct known_call){ signature, owned,
				      syscall_selection_has(&asked->selection, signature->name) };
	return known;
}

static bool name_is_wanted(const string_vector *globs, const char *name)
{
	if (!globs)
		return true;
	vector_for_each(glob, globs)
		if (fnmatch(*glob, name, 0) == 0)
			return true;
	return false;
}

static const struct known_event *learn_event(struct call_trace *trace,
					     const struct event_desc *event)
{
	const struct trace_settings *settings = &trace->settings;
	while (trace->events.count <= event->index)
		vector_push(&trace->events, (struct known_event){ 0 });
	struct known_event *known = &trace->events.items[event->index];
	if (known->is_known)
		return known;
	*known = (struct known_event){
		.is_known = true,
		.edge = call_edge_of(event),
		.switches_on = settings->switch_on && text_equal(settings->switch_on, event->name),
		.switches_off =
			settings->switch_off && text_equal(settings->switch_off, event->name),
	};
	known->is_listed =
		name_is_wanted(settings->events, event->name) &&
		(settings->shows_switches || !(known->switches_on || known->switches_off));
	return known;
}

static struct thread_call *thread_of(struct call_trace *trace, int32_t tid)
{
	struct id_entry *entry = id_map_put(&trace->threads, (uint32_t)tid);
	if (!entry->pointer)
		entry->pointer = NEW(struct thread_call);
	return entry->pointer;
}

static void free_thread(struct thread_call *thread)
{
	buffer_deinit(&thread->call.details);
	vector_deinit(&thread->call.frames);
	free(thread);
}

static void count_listed(struct call_trace *trace)
{
	trace->sink.done |= ++trace->listed == trace->settings.max_events;
}

// For a call whose start is not known, the trace's stands in.
static bool passes_filters(const struct call_trace *trace, const struct traced_call *call)
{
	const struct trace_settings *settings = &trace->settings;
	if (!settings->listener || trace->sink.done || call->frames.count < settings->min_frames)
		return false;
	uint64_t start_ns = call->start_ns ?: settings->listener->origin_ns;
	uint64_t end_ns = MAX(call->end_ns ?: trace->latest_ns, start_ns);
	return end_ns - start_ns >= settings->syscalls->slower_than_ns &&
	       (!settings->syscalls->only_failures || (call->end_ns && call_errnum(call->result)));
}

// After a loss, the call may have returned long ago.
static void list_unfinished(struct call_trace *trace, struct thread_call *thread)
{
	if (!thread->is_open || thread->call.is_continued || thread->losses != trace->losses ||
	    !passes_filters(trace, &thread->call))
		return;
	trace->settings.listener->call(trace->settings.listener, &thread->call);
	thread->call.is_continued = true;
}

static void reset_call(struct traced_call *call, const struct signature *signature,
		       const struct sample *sample)
{
	*call = (struct traced_call){ signature, sample->task, sample->fields->cpu,
				      .details = call->details, .frames = call->frames };
	call->details.size = call->frames.count = 0;
}

static void take_context(struct traced_call *call, const struct sample *sample,
			 struct cursor details)
{
	struct cursor rest = details;
	size_t size = 0;
	for (struct call_detail detail; call_detail_next(&rest, &detail);)
		size = details.left - rest.left;
	buffer_put(&call->details, details.next, size);
	if (call->frames.count)
		return;
	for (size_t i = 0; i < sample->stack.depth; i++)
		if (frame_kind(&sample->stack.frames[i]) != FRAME_KERNEL)
			vector_push(&call->frames, sample->stack.frames[i]);
	call->stack_end = sample->stack.end;
}

static void take_entry(struct call_trace *trace, const struct sample *sample,
		       const struct call_data *data)
{
	const struct known_call *known = learn_call(trace, data->number, NULL);
	struct thread_call *thread = thread_of(trace, sample->task.tid);
	struct traced_call *call = &thread->call;
	thread->is_open = known->is_selected;
	thread->losses = trace->losses;
	if (!thread->is_open)
		return;
	reset_call(call, known->signature, sample);
	call->has_arguments = true;
	memcpy(call->arguments, data->arguments, sizeof call->arguments);
	take_context(call, sample, data->details);
	if (call_detail_of_kind(data->details, DETAIL_UNDER_WAY).bytes) {
		call->cpu = -1;
		list_unfinished(trace, thread);
		return;
	}
	call->start_ns = sample->fields->time_ns;
	if (known->signature->result == RESULT_NONE) {
		list_unfinished(trace, thread);
		thread->is_open = false;
		if (call->is_continued)
			count_listed(trace);
	}
}

// A thread that calls exec returns from that with the id of its process.
static struct thread_call *find_caller(struct call_trace *trace, const struct task *task,
				       const struct signature *signature)
{
	struct thread_call *own = thread_of(trace, task->tid);
	if ((own->is_open && own->call.signature == signature) ||
	    !text_starts_with(signature->name, "execve"))
		return own;
	id_map_for_each(entry, &trace->threads) {
		struct thread_call *other = entry->pointer;
		if (other->is_open && other->call.signature == signature &&
		    other->call.task.pid == task->pid)
			return other;
	}
	return own;
}

static void add_up(struct call_trace *trace, const struct traced_call *call, uint64_t cgroup)
{
	struct call_summary *summary = trace->settings.summary;
	struct call_group group = {
		.name = call->signature->name,
		.errnum = call_errnum(call->result),
		.key = summary->mode == SUMMARY_CGROUP ? cgroup : call->task.process_serial,
		.tid = call->task.tid,
		.comm = call->task.comm,
		.last_ns = call->end_ns,
	};
	if (summary->mode >= SUMMARY_FILE) {
		struct call_detail object = call_detail_of_object(traced_call_details(call));
		group.object = call_object(&object, &trace->object_name);
	}
	call_totals_add(&group.totals, call->end_ns - call->start_ns);
	call_summary_add(summary, &group);
}

static void take_exit(struct call_trace *trace, const struct sample *sample,
		      const struct call_data *data)
{
	const struct known_call *known = learn_call(trace, data->number, NULL);
	struct thread_call *thread = find_caller(trace, &sample->task, known->signature);
	struct traced_call *call = &thread->call;
	struct call_detail start = call_detail_of_kind(data->details, DETAIL_START);
	uint64_t start_ns = cursor_u64(&(struct cursor){ start.bytes, start.header.size });
	bool is_paired = thread->is_open &&
			 (call->signature == known->signature || data->number < 0) &&
			 (start_ns ? start_ns == call->start_ns : thread->losses == trace->losses);
	thread->is_open = false;
	if (!is_paired) {
		if (data->number < 0 || !known->is_selected ||
		    (known->signature->result == RESULT_CHILD && !data->result))
			return;
		reset_call(call, known->signature, sample);
		call->start_ns = start_ns;
		call->is_continued = true;
	}
	call->task = sample->task;
	call->end_ns = MAX(sample->fields->time_ns, MAX(call->start_ns, (uint64_t)1));
	call->result = data->result;
	take_context(call, sample, data->details);
	if (trace->settings.adds_up && call->start_ns)
		add_up(trace, call, sample->fields->cgroup);
	if (passes_filters(trace, call)) {
		trace->settings.listener->call(trace->settings.listener, call);
		count_listed(trace);
	}
}

static bool has_number(const u32_vector *numbers, int32_t number)
{
	vector_for_each(each, numbers)
		if (*each == (uint32_t)number)
			return true;
	return false;
}

static bool is_of_target(const struct trace_settings *settings, const struct sample *sample)
{
	const struct target *target = settings->target;
	if (has_number(&settings->syscalls->ignored_pids, sample->task.pid))
		return false;
	return !target ||
	       ((!target->cpus.count || has_number(&target->cpus, sample->fields->cpu)) &&
		(!target_has_tasks(target) || has_number(&target->pids, sample->task.pid) ||
		 has_number(&target->tids, sample->task.tid)));
}

static struct error *flush(const struct call_trace *trace, bool is_due)
{
	struct trace_listener *listener = trace->settings.listener;
	return listener ? listener->flush(listener, is_due) : NULL;
}

static struct error *take_sample(struct sink *sink, const struct sample *sample)
{
	struct call_trace *trace = CONTAINER_OF(sink, struct call_trace, sink);
	const struct trace_settings *settings = &trace->settings;
	struct trace_listener *listener = settings->listener;
	const struct known_event *event = learn_event(trace, sample->event);
	if (!is_of_target(settings, sample) || (trace->is_off && !event->switches_on))
		return NULL;
	trace->is_off = event->switches_off && !trace->is_off;
	trace->losses += trace->is_off; // Calls return unseen meanwhile.
	trace->latest_ns = MAX(trace->latest_ns, sample->fields->time_ns);
	if (listener && !listener->origin_ns)
		listener->origin_ns = sample->fields->time_ns;

	struct call_data data;
	if (event->edge.kind) {
		if (!settings->skips_calls &&
		    call_data_decode(&event->edge, tracepoint_data(sample->record, sample->fields),
				     &data))
			(event->edge.kind == EDGE_ENTRY ? take_entry : take_exit)(trace, sample,
										  &data);
	} else if (listener && event->is_listed && sample->stack.depth >= settings->min_frames) {
		listener->event(listener, sample);
		count_listed(trace);
	}
	return flush(trace, false);
}

static void end_thread(struct call_trace *trace, int32_t tid)
{
	struct thread_call *thread = id_map_get(&trace->threads, (uint32_t)tid);
	if (!thread)
		return;
	list_unfinished(trace, thread);
	free_thread(thread);
	id_map_remove(&trace->threads, (uint32_t)tid);
}

static struct error *take_sideband(struct sink *sink, const struct sideband_event *sideband)
{
	struct call_trace *trace = CONTAINER_OF(sink, struct call_trace, sink);
	const struct trace_settings *settings = &trace->settings;
	const struct side_record *side = sideband->side;
	uint32_t type = sideband->record->type;
	if (type == RECORD_SYSCALL) {
		struct signature *signature = signature_decode(sideband->record);
		if (!signature)
			return error_create(0, "the description of a system call is damaged");
		learn_call(trace, signature->number, signature);
	} else if (type == PERF_RECORD_EXIT) {
		end_thread(trace, side->task.tid);
	} else if (type == PERF_RECORD_CGROUP && settings->summary) {
		call_summary_name_cgroup(settings->summary, side->cgroup.id, side->cgroup.path);
	} else if (type == PERF_RECORD_LOST) {
		trace->losses++;
		if (settings->listener)
			settings->listener->lost(settings->listener, side->lost.count);
	}
	return NULL;
}

static int compare_starts(const void *left, const void *right)
{
	const struct thread_call *const *a = left, *const *b = right;
	return COMPARE((*a)->call.start_ns, (*b)->call.start_ns);
}

static struct error *list_older_than(struct call_trace *trace, uint64_t age_ns)
{
	SCOPED(vector_release) VECTOR(struct thread_call *) old = { 0 };
	id_map_for_each(entry, &trace->threads) {
		struct thread_call *thread = entry->pointer;
		if (thread->is_open && !thread->call.is_continued &&
		    thread->call.start_ns + age_ns <= trace->latest_ns)
			vector_push(&old, thread);
	}
	vector_sort(&old, compare_starts);
	vector_for_each(thread, &old)
		list_unfinished(trace, *thread);
	return flush(trace, true);
}

static struct error *take_round(struct sink *sink, const struct machine *machine, uint64_t time_ns)
{
	struct call_trace *trace = CONTAINER_OF(sink, struct call_trace, sink);
	trace->latest_ns = MAX(trace->latest_ns, time_ns);
	return list_older_than(trace, PATIENCE_NS);
}

struct call_trace *call_trace_create(const struct trace_settings *settings)
{
	struct call_trace *trace = NEW(struct call_trace);
	trace->sink = (struct sink){ .wants_stacks = settings->with_stacks,
				     .ignores_names = !settings->with_stacks,
				     .sample = take_sample,
				     .sideband = take_sideband,
				     .round = take_round };
	trace->settings = *settings;
	trace->is_off = settings->switch_on;
	return trace;
}

void call_trace_destroy(struct call_trace *trace)
{
	if (!trace)
		return;
	id_map_for_each(entry, &trace->threads)
		free_thread(entry->pointer);
	id_map_for_each(entry, &trace->calls_by_number) {
		signature_destroy(((struct known_call *)entry->pointer)->owned);
		free(entry->pointer);
	}
	id_map_deinit(&trace->threads);
	id_map_deinit(&trace->calls_by_number);
	vector_deinit(&trace->events);
	buffer_deinit(&trace->object_name);
	free(trace);
}

struct sink *call_trace_as_sink(struct call_trace *trace)
{
	return &trace->sink;
}

struct error *call_trace_finish(struct call_trace *trace)
{
	return list_older_than(trace, 0);
}
