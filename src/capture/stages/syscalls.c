#include "capture/stages/syscalls.h"

#include "capture/stages/outbox.h"
#include "capture/syscalls/abi.h"
#include "capture/syscalls/settings.h"

struct syscalls {
	struct stage stage;
	const struct capture_settings *settings;
	struct syscall_tracer *tracer;
	struct notes *notes;
	struct outbox outbox;
	VECTOR(struct call_edge) edges; // By event.
	const struct event_desc *entry_event;
	bool has_told[SYSCALL_LIMIT];
	bool sweeps_under_way, sweeps_held;
};

static void tell_signature(struct syscalls *syscalls, int64_t number)
{
	const struct signature *signature =
		syscall_catalog_signature(syscalls->settings->syscalls->catalog, number);
	if (!signature || syscalls->has_told[number])
		return;
	syscalls->has_told[number] = true;
	signature_encode(signature, &syscalls->outbox.encoded);
	outbox_send(&syscalls->outbox, syscalls->stage.next);
}

// The labels are for `report --sort syscall,object`.
static void complete(struct syscalls *syscalls, struct stage_item *item)
{
	struct sample_fields *fields = &item->fields;
	const struct call_edge *edge = &syscalls->edges.items[item->record.event->index];
	struct call_data data;
	if (!edge->kind || !call_data_decode(edge, tracepoint_data(&item->record, fields), &data))
		return;
	tell_signature(syscalls, data.number);
	fields->syscall = syscall_catalog_name(syscalls->settings->syscalls->catalog, data.number);
	if (!syscalls->tracer)
		return;
	// The bytes are the recorder's until their chunk is dropped.
	size_t size = syscall_details_finish((uint8_t *)data.details.next, data.details.left);
	fields->raw_size -= data.details.left - size;
	data.details.left = size;
	struct call_detail object = call_detail_of_object(data.details);
	if (object.bytes && object.header.kind != DETAIL_ADDRESS)
		fields->object = (struct object){ object.header.object_kind ?: OBJECT_FILE,
						  .name = (const char *)object.bytes };
}

static void sweep(struct syscalls *syscalls, enum call_sweep which, uint64_t time_ns)
{
	SCOPED(buffer_deinit) struct buffer found = { 0 };
	syscall_tracer_sweep(syscalls->tracer, which, &found);
	for (struct cursor rest = cursor_make(found.bytes, found.size, false); rest.left;) {
		struct swept_call swept;
		cursor_read(&rest, &swept, sizeof swept);
		const void *data = cursor_take(&rest, swept.size, 1);
		if (!data)
			return;
		uint8_t *raw;
		struct stage_item item = {
			.record = { .type = PERF_RECORD_SAMPLE,
				    .misc = PERF_RECORD_MISC_USER,
				    .chunk = chunk_create(swept.size, &raw),
				    .event = syscalls->entry_event,
				    .time_ns = swept.time_ns ?: time_ns },
		};
		item.fields = (struct sample_fields){
			.cpumode = PERF_RECORD_MISC_USER,
			.pid = swept.pid,
			.tid = swept.tid,
			.cpu = (int32_t)swept.cpu,
			.time_ns = item.record.time_ns,
			.id = *vector_last(&syscalls->entry_event->ids),
			.period = 1,
			.raw = memcpy(raw, data, swept.size),
			.raw_size = swept.size,
		};
		complete(syscalls, &item);
		stage_pass(&syscalls->stage, &item);
		chunk_drop(item.record.chunk);
	}
}

static void tell_of_missed(const struct syscalls *syscalls)
{
	uint64_t missed = syscalls->tracer ? syscall_tracer_missed(syscalls->tracer) : 0;
	if (missed)
		notes_add(
			syscalls->notes,
			"the kernel skipped BPF %s times on this machine, so calls may be missing",
			format_count(missed).text);
}

static void put(struct stage *stage, struct stage_item *item)
{
	struct syscalls *syscalls = CONTAINER_OF(stage, struct syscalls, stage);
	uint32_t type = item->record.type;
	bool ends_round = type == RECORD_FINISHED_ROUND;
	syscalls->outbox.time_ns = MAX(syscalls->outbox.time_ns, item->record.time_ns);
	if (type == PERF_RECORD_SAMPLE)
		complete(syscalls, item);
	if ((ends_round || type == RECORD_END) && syscalls->sweeps_under_way) {
		syscalls->sweeps_under_way = false;
		sweep(syscalls, SWEEP_UNDER_WAY, syscalls->outbox.time_ns);
	}
	if (type == RECORD_END && syscalls->sweeps_held)
		sweep(syscalls, SWEEP_HELD, syscalls->outbox.time_ns);
	if (type == RECORD_END)
		tell_of_missed(syscalls);
	if (ends_round && syscalls->settings->part_requested) // A new part may begin here.
		memset(syscalls->has_told, 0, sizeof syscalls->has_told);
	stage_pass(stage, item);
}

static void destroy(struct stage *stage)
{
	struct syscalls *syscalls = CONTAINER_OF(stage, struct syscalls, stage);
	vector_deinit(&syscalls->edges);
	free(syscalls);
}

struct stage *syscalls_create(const struct capture_plan *plan, struct syscall_tracer *tracer,
			      const struct recording *recording, struct notes *notes,
			      struct stage *next)
{
	if (!tracer)
		notes_add(notes, "without BPF, system calls come without paths, peers and data");
	const struct capture_settings *settings = plan->settings;
	const struct syscall_settings *asked = settings->syscalls;
	bool can_sweep = tracer && asked->lists && !asked->only_failures;
	struct syscalls *syscalls = NEW(struct syscalls);
	*syscalls = (struct syscalls){
		.stage = { put, destroy, next },
		.settings = settings,
		.tracer = tracer,
		.notes = notes,
		.outbox = { recording, recording->clock.stamp_ns },
		.sweeps_under_way = can_sweep && !asked->slower_than_ns &&
				    target_has_tasks(&settings->target) &&
				    !settings->schedule.starts_off,
		.sweeps_held = can_sweep && asked->slower_than_ns,
	};
	vector_for_each(event, &recording->events) {
		vector_push(&syscalls->edges, call_edge_of(*event));
		if (vector_last(&syscalls->edges)->kind == EDGE_ENTRY)
			syscalls->entry_event = *event;
	}
	return &syscalls->stage;
}
