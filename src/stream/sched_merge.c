#include "stream/sched_merge.h"

#include <inttypes.h>

#include "format/tracing/tracepoint.h"

#define STACK_FIELDS (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

enum sched_role { ROLE_NONE, ROLE_SWITCH, ROLE_DELAY };

struct sched_event {
	enum sched_role role;
	struct tracepoint_field pid, comm, delay; // Of a switch, those of the task that leaves.
};

// A task's latest switch away from its CPU.
struct departure {
	struct record record; // Its body is `body`.
	struct buffer body;
	bool is_named; // A reader of the output knows the thread's name.
};

struct sched_merge {
	const struct recording *input, *output;
	VECTOR(struct sched_event) events;
	struct id_map departures; // By the kernel's own id of the thread.
	struct sched_merge_counts counts;
};

static struct sched_event describe_event(const struct event_desc *event)
{
	static const char *const delays[] = { "sched_stat_sleep", "sched_stat_wait",
					      "sched_stat_blocked", "sched_stat_iowait" };
	if (!(event->attr.sample_type & PERF_SAMPLE_RAW))
		return (struct sched_event){ ROLE_NONE };
	if (event_is_tracepoint(event, "sched", "sched_switch"))
		return (struct sched_event){ ROLE_SWITCH,
					     tracepoint_find_field(event, "prev_pid") };
	for (size_t i = 0; i < ARRAY_SIZE(delays); i++)
		if (event_is_tracepoint(event, "sched", delays[i]))
			return (struct sched_event){
				.role = ROLE_DELAY,
				.pid = tracepoint_find_field(event, "pid"),
				.comm = tracepoint_find_field(event, "comm"),
				.delay = tracepoint_find_field(event, "delay"),
			};
	return (struct sched_event){ ROLE_NONE };
}

static void make_room_for_stack(struct perf_event_attr *delay,
				const struct perf_event_attr *switches)
{
	delay->sample_type |= PERF_SAMPLE_PERIOD | (switches->sample_type & STACK_FIELDS);
	if (switches->sample_type & PERF_SAMPLE_REGS_USER)
		delay->sample_regs_user = switches->sample_regs_user;
	delay->sample_stack_user = MAX(delay->sample_stack_user, switches->sample_stack_user);
	delay->exclude_callchain_user = switches->exclude_callchain_user;
}

struct error *sched_merge_create(const struct recording *input, struct recording *output,
				 struct sched_merge **out)
{
	SCOPED(sched_merge_release) struct sched_merge *merge = NEW(struct sched_merge);
	*merge = (struct sched_merge){ .input = input, .output = output };
	const struct event_desc *switches = NULL;
	bool has_delays = false;
	vector_for_each(event, &input->events) {
		vector_push(&merge->events, describe_event(*event));
		if (vector_last(&merge->events)->role == ROLE_SWITCH)
			switches = *event;
		has_delays |= vector_last(&merge->events)->role == ROLE_DELAY;
	}
	if (!switches || !has_delays)
		return error_hint(
			error_create(0, "the recording has no %s",
				     switches ?
					     "sched:sched_stat_sleep, _wait, _blocked or _iowait" :
					     "sched:sched_switch"),
			"with kernel.sched_schedstats=1, run: dwell record -a -g -e sched:sched_switch,sched:sched_stat_sleep,sched:sched_stat_wait,sched:sched_stat_blocked,sched:sched_stat_iowait -- COMMAND");
	for (size_t i = 0; i < merge->events.count; i++)
		if (merge->events.items[i].role == ROLE_DELAY)
			make_room_for_stack(&output->events.items[i]->attr, &switches->attr);
	*out = TAKE(merge);
	return NULL;
}

static void departure_destroy(struct departure *departure)
{
	if (departure)
		buffer_deinit(&departure->body);
	free(departure);
}

void sched_merge_destroy(struct sched_merge *merge)
{
	if (!merge)
		return;
	id_map_for_each(entry, &merge->departures)
		departure_destroy(entry->pointer);
	id_map_deinit(&merge->departures);
	vector_deinit(&merge->events);
	free(merge);
}

struct sched_merge_counts sched_merge_counts(const struct sched_merge *merge)
{
	return merge->counts;
}

// A new task may have the id of an old one.
void sched_merge_sideband(struct sched_merge *merge, const struct sideband_event *sideband)
{
	if (sideband->record->type != PERF_RECORD_FORK || sideband->side->task.synthesized)
		return;
	uint32_t tid = (uint32_t)sideband->side->task.tid;
	departure_destroy(id_map_get(&merge->departures, tid));
	id_map_remove(&merge->departures, tid);
}

static void remember_departure(struct sched_merge *merge, const struct sample *sample, uint32_t tid)
{
	struct id_entry *entry = id_map_put(&merge->departures, tid);
	if (!entry->pointer)
		entry->pointer = NEW(struct departure);
	struct departure *departure = entry->pointer;
	departure->body.size = 0;
	buffer_put(&departure->body, sample->record->body, sample->record->size);
	departure->record = *sample->record;
	departure->record.body = departure->body.bytes;
	departure->record.chunk = NULL;
	departure->is_named |= sample->task.comm[0] != ':';
}

static void put_name(const struct event_desc *event, const struct sample_fields *fields,
		     const char *comm, struct buffer *out)
{
	struct side_record side = {
		.type = PERF_RECORD_COMM,
		.id = { .pid = fields->pid,
			.tid = fields->tid,
			.cpu = fields->cpu,
			.time_ns = fields->time_ns,
			.id = fields->id },
		.comm = { .pid = fields->pid, .tid = fields->tid, .comm = comm },
	};
	side_record_encode(event, &side, out);
}

static struct error *move_to_departure(struct sched_merge *merge, const struct departure *departure,
				       uint32_t tid, struct sample_fields *fields)
{
	struct sample_fields left;
	struct error *err = sample_fields_decode(merge->input, &departure->record, &left);
	if (err)
		return err;
	// A task that is exiting has already given up its ids.
	fields->tid = left.tid != -1 ? left.tid : (int32_t)tid;
	fields->pid = left.pid != -1 ? left.pid : fields->tid;
	fields->ip = left.ip;
	fields->cpumode = left.cpumode;
	fields->cgroup = left.cgroup;
	fields->stack = left.stack;
	return NULL;
}

struct error *sched_merge_sample(struct sched_merge *merge, const struct sample *sample,
				 struct buffer *out)
{
	const struct record *record = sample->record;
	const struct sched_event *kind = &merge->events.items[record->event->index];
	struct cursor data = tracepoint_data(record, sample->fields);
	uint32_t tid = (uint32_t)tracepoint_number(data, &kind->pid);
	if (kind->role == ROLE_SWITCH)
		remember_departure(merge, sample, tid);
	if (kind->role != ROLE_DELAY)
		return NULL;

	const struct event_desc *event = merge->output->events.items[record->event->index];
	struct sample_fields fields = *sample->fields;
	struct departure *departure = id_map_get(&merge->departures, tid);
	merge->counts.moved += departure != NULL;
	merge->counts.without_switch += departure == NULL;
	if (departure) {
		struct error *err = move_to_departure(merge, departure, tid, &fields);
		if (err)
			return err;
		fields.period = tracepoint_number(data, &kind->delay);
	}
	if (departure && !departure->is_named) {
		char comm[COMM_SIZE];
		tracepoint_string(data, &kind->comm, comm, sizeof comm);
		put_name(event, &fields, comm, out);
		departure->is_named = true;
	}
	if (fields.stack.regs.mask != event->attr.sample_regs_user)
		fields.stack.regs = (struct sample_regs){ 0 };
	if (!sample_fields_encode(event, &fields, out))
		return error_create(0,
				    "sample at %#" PRIx64 ": with its task's stack it passes 64 KB",
				    record->file_offset);
	return NULL;
}
