#include "analysis/sched/sched_trace.h"

#include <ctype.h>

#include "base/text.h"
#include "base/units.h"
#include "format/tracing/tracepoint.h"

enum { STATE_BITS = 16 };

struct sched_layout {
	enum sched_event_kind kind;
	struct tracepoint_field tid, comm, other_tid, other_comm;
	struct tracepoint_field state, priority, runtime, from_cpu, to_cpu;
	char state_letters[STATE_BITS]; // They have changed between kernels.
};

static bool has_tracepoint(const struct recording *recording, const char *name)
{
	vector_for_each(event, &recording->events)
		if (event_is_tracepoint(*event, "sched", name))
			return true;
	return false;
}

static enum sched_event_kind kind_of(const struct recording *recording,
				     const struct event_desc *event)
{
	const uint64_t needed = PERF_SAMPLE_RAW | PERF_SAMPLE_CPU | PERF_SAMPLE_TIME;
	if ((event->attr.sample_type & needed) != needed)
		return ON_NOTHING;
	// Both tell of one wakeup. sched_waking comes first, and always on the waker's CPU.
	const char *wakeup =
		has_tracepoint(recording, "sched_waking") ? "sched_waking" : "sched_wakeup";
	const struct {
		const char *name;
		enum sched_event_kind kind;
	} kinds[] = {
		{ "sched_switch", ON_SWITCH },	      { wakeup, ON_WAKEUP },
		{ "sched_wakeup_new", ON_WAKEUP },    { "sched_migrate_task", ON_MIGRATION },
		{ "sched_stat_runtime", ON_RUNTIME },
	};
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (event_is_tracepoint(event, "sched", kinds[i].name))
			return kinds[i].kind;
	return ON_NOTHING;
}

static struct sched_layout read_layout(const struct event_desc *event, enum sched_event_kind kind)
{
	bool is_switch = kind == ON_SWITCH;
	struct sched_layout layout = {
		.kind = kind,
		.tid = tracepoint_find_field(event, is_switch ? "prev_pid" : "pid"),
		.comm = tracepoint_find_field(event, is_switch ? "prev_comm" : "comm"),
		.other_tid = tracepoint_find_field(event, is_switch ? "next_pid" : "common_pid"),
		.other_comm = tracepoint_find_field(event, "next_comm"),
		.state = tracepoint_find_field(event, "prev_state"),
		.priority = tracepoint_find_field(event, "prev_prio"),
		.runtime = tracepoint_find_field(event, "runtime"),
		.from_cpu = tracepoint_find_field(event, "orig_cpu"),
		.to_cpu = tracepoint_find_field(event, "dest_cpu"),
	};
	for (unsigned bit = 0; is_switch && bit < STATE_BITS; bit++) {
		SCOPED(memory_release)
		char *name = tracepoint_flag_name(event, "prev_state", 1 << bit);
		// The bit above the named ones marks a thread that was preempted.
		layout.state_letters[bit] = !name			  ? STATE_RUNNABLE :
					    isalpha((unsigned char)*name) ? *name :
									    '?';
	}
	return layout;
}

static struct sched_thread *add_thread(struct sched_trace *trace, int32_t tid)
{
	struct sched_thread *thread = arena_alloc(&trace->arena, sizeof *thread);
	*thread =
		(struct sched_thread){ trace->threads.count, tid, tid ? -1 : 0, -1, .named = !tid };
	snprintf(thread->comm, COMM_SIZE, tid ? ":%d" : "swapper", tid);
	vector_push(&trace->threads, thread);
	id_map_put(&trace->threads_by_tid, (uint32_t)tid)->pointer = thread;
	return trace->recent[(uint32_t)tid % RECENT_THREADS] = thread;
}

static inline struct sched_thread *get_thread(struct sched_trace *trace, int32_t tid)
{
	struct sched_thread **recent = &trace->recent[(uint32_t)tid % RECENT_THREADS];
	if (!*recent || (*recent)->tid != tid)
		*recent =
			id_map_get(&trace->threads_by_tid, (uint32_t)tid) ?: add_thread(trace, tid);
	return *recent;
}

__attribute__((always_inline)) static inline struct sched_thread *
read_thread(struct sched_trace *trace, struct cursor data, const struct tracepoint_field *tid,
	    const struct tracepoint_field *comm)
{
	struct sched_thread *thread = get_thread(trace, (int32_t)tracepoint_number(data, tid));
	if (!thread->named && comm->size)
		tracepoint_string(data, comm, thread->comm, COMM_SIZE);
	return thread;
}

static struct error *take_sideband(struct sink *sink, const struct sideband_event *sideband)
{
	struct sched_trace *trace = CONTAINER_OF(sink, struct sched_trace, sink);
	const struct task *task = &sideband->task;
	uint32_t type = sideband->side->type;
	if (trace->ids_differ || task->tid <= 0 ||
	    (type != PERF_RECORD_FORK && type != PERF_RECORD_COMM && type != PERF_RECORD_EXIT))
		return NULL;
	struct sched_thread *thread = get_thread(trace, task->tid);
	if (type == PERF_RECORD_EXIT) {
		thread->exiting = true;
		return NULL;
	}
	if (thread->exiting || thread->dead)
		thread = add_thread(trace, task->tid);
	if (type == PERF_RECORD_FORK)
		thread->parent_pid = sideband->side->task.parent_pid;
	thread->pid = task->pid;
	thread->renames += type == PERF_RECORD_COMM;
	thread->named = task->comm[0] != ':';
	if (thread->named)
		text_copy(thread->comm, COMM_SIZE, task->comm);
	return NULL;
}

// A switch is sampled in the thread that leaves, so the two ids of that thread can be compared.
static void check_ids(struct sched_trace *trace, const struct sample_fields *fields, int32_t tid)
{
	if (trace->ids_differ || fields->tid == tid || fields->tid == -1)
		return;
	trace->ids_differ = true;
	vector_for_each(thread, &trace->threads)
		if ((*thread)->tid) {
			(*thread)->named = (*thread)->exiting = false;
			(*thread)->pid = (*thread)->parent_pid = -1;
		}
}

static void read_switch(struct sched_trace *trace, struct cursor data, struct sched_event *event)
{
	const struct sched_layout *layout = event->layout;
	const struct sample_fields *fields = event->sample->fields;
	check_ids(trace, fields, (int32_t)tracepoint_number(data, &layout->tid));
	struct sched_thread *thread = read_thread(trace, data, &layout->tid, &layout->comm);
	if (!trace->ids_differ && fields->pid > 0)
		thread->pid = fields->pid;
	uint16_t state = tracepoint_number(data, &layout->state);
	event->state = state ? layout->state_letters[__builtin_ctz(state)] : STATE_RUNNABLE;
	thread->dead = event->state == 'X' || event->state == 'Z';
	event->thread = thread;
	event->other = read_thread(trace, data, &layout->other_tid, &layout->other_comm);

	const struct sched_thread **running = &trace->running[event->cpu];
	trace->gaps += *running && (*running)->tid != thread->tid;
	*running = event->other;
	trace->switches++;
	trace->cpu_count = MAX(trace->cpu_count, event->cpu + 1);
}

static struct error *take_sample(struct sink *sink, const struct sample *sample)
{
	struct sched_trace *trace = CONTAINER_OF(sink, struct sched_trace, sink);
	const struct sample_fields *fields = sample->fields;
	if (sample->event->index >= trace->layouts.count || sample->repeats_record)
		return NULL;
	const struct sched_layout *layout = &trace->layouts.items[sample->event->index];
	if (layout->kind == ON_NOTHING)
		return NULL;
	if ((uint32_t)fields->cpu >= MAX_SCHED_CPUS)
		return error_hint(error_create(0, "a sample is on CPU %u, past the limit of %d",
					       (uint32_t)fields->cpu, MAX_SCHED_CPUS),
				  "the recording is damaged; 'dwell script' shows each sample");
	struct cursor data = tracepoint_data(sample->record, fields);
	struct sched_event event = { layout->kind, fields->cpu, fields->time_ns, .sample = sample,
				     .layout = layout };
	if (layout->kind == ON_SWITCH) {
		read_switch(trace, data, &event);
	} else {
		event.thread = read_thread(trace, data, &layout->tid, &layout->comm);
		if (layout->kind == ON_RUNTIME)
			event.runtime_ns = tracepoint_number(data, &layout->runtime);
		else
			event.other =
				read_thread(trace, data, &layout->other_tid, &layout->other_comm);
	}
	trace->handle(trace, &event);
	return NULL;
}

struct sched_details sched_event_details(const struct sched_event *event)
{
	const struct sched_layout *layout = event->layout;
	struct cursor data = tracepoint_data(event->sample->record, event->sample->fields);
	struct sched_details details = { .priority = (int32_t)tracepoint_number(data,
										&layout->priority),
					 .from_cpu = tracepoint_number(data, &layout->from_cpu),
					 .to_cpu = tracepoint_number(data, &layout->to_cpu) };
	tracepoint_string(data, &layout->other_comm, details.next_comm, COMM_SIZE);
	return details;
}

struct error *sched_trace_init(struct sched_trace *trace, const struct recording *recording,
			       void (*handle)(struct sched_trace *, const struct sched_event *))
{
	*trace = (struct sched_trace){
		.sink = { .ignores_names = true,
			  .only_raw_data = true,
			  .sample = take_sample,
			  .sideband = take_sideband },
		.handle = handle,
		.running = memory_alloc(MAX_SCHED_CPUS, sizeof *trace->running),
	};
	bool has_switches = false;
	SCOPED(id_map_deinit) struct id_map seen = { 0 }; // A tracepoint may be recorded twice.
	vector_for_each(event, &recording->events) {
		enum sched_event_kind kind = kind_of(recording, *event);
		struct sched_layout *layout = vector_add(&trace->layouts);
		if (kind == ON_NOTHING || id_map_put(&seen, (*event)->attr.config)->number++)
			continue;
		*layout = read_layout(*event, kind);
		has_switches |= kind == ON_SWITCH;
		trace->has_wakeups |= kind == ON_WAKEUP;
		trace->has_runtimes |= kind == ON_RUNTIME;
	}
	if (has_switches)
		return NULL;
	return error_hint(error_create(0, "the recording has no event sched:sched_switch"),
			  "record with 'dwell sched record -- COMMAND'");
}

void sched_trace_deinit(struct sched_trace *trace)
{
	vector_deinit(&trace->threads);
	vector_deinit(&trace->layouts);
	id_map_deinit(&trace->threads_by_tid);
	free(trace->running);
	arena_deinit(&trace->arena);
}

void sched_trace_warn(const struct sched_trace *trace, struct notes *notes)
{
	if (!trace->switches)
		notes_add(notes, "no thread was switched during the recording");
	if (trace->gaps)
		notes_add(
			notes,
			"switches are missing before %s of the %s in the recording, so some delays are left out and some run times too long; 'dwell sched record' without -p or -t takes those of every thread",
			format_count(trace->gaps).text, format_count(trace->switches).text);
	if (!trace->has_wakeups)
		notes_add(
			notes,
			"the recording has no wakeups, so only delays after preemption are known; 'dwell sched record' takes them");
	if (trace->ids_differ)
		notes_add(
			notes,
			"the recording was made in a pid namespace; thread ids are those outside it");
}
