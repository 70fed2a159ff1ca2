#include "capture/stages/thread_counts.h"

#include "capture/stages/outbox.h"

struct thread_counts {
	struct stage stage;
	const struct event_set *events;
	struct outbox outbox;
	struct id_map reported; // What the kernel's records add up to, by event id.
};

static void note_reading(struct thread_counts *counts, const struct record *record)
{
	struct cursor body = record_cursor(record);
	struct thread_reading reading;
	cursor_take(&body, 1, sizeof(struct thread_id));
	cursor_read(&body, &reading, sizeof reading);
	id_map_put(&counts->reported, reading.id)->number += reading.value;
}

static void put_read_record(struct outbox *outbox, const struct thread_count *count)
{
	const struct event_desc *event = recording_find_event(outbox->recording, count->reading.id);
	struct buffer *out = &outbox->encoded;
	size_t start = out->size;
	struct perf_event_header header = { .type = PERF_RECORD_READ };
	buffer_extend(out, sizeof header);
	buffer_put(out, &count->thread, sizeof count->thread);
	buffer_put(out, &count->reading, sizeof count->reading);
	buffer_put(out, &count->thread, sizeof count->thread);
	buffer_put_u64(out, outbox->time_ns);
	if (event->attr.sample_type & PERF_SAMPLE_CPU) {
		buffer_put_u32(out, count->cpu);
		buffer_put_u32(out, 0);
	}
	buffer_put_u64(out, count->reading.id);
	header.size = out->size - start;
	memcpy(out->bytes + start, &header, sizeof header);
}

static void put_remainders(struct thread_counts *counts)
{
	SCOPED(vector_release) thread_count_vector totals = { 0 };
	event_set_read_threads(counts->events, &totals);
	vector_for_each(count, &totals) {
		const struct id_entry *reported = id_map_find(&counts->reported, count->reading.id);
		count->reading.value -= reported ? MIN(reported->number, count->reading.value) : 0;
		put_read_record(&counts->outbox, count);
	}
	outbox_send(&counts->outbox, counts->stage.next);
}

static void put(struct stage *stage, struct stage_item *item)
{
	struct thread_counts *counts = CONTAINER_OF(stage, struct thread_counts, stage);
	counts->outbox.time_ns = MAX(counts->outbox.time_ns, item->record.time_ns);
	if (item->record.type == PERF_RECORD_READ)
		note_reading(counts, &item->record);
	else if (item->record.type == RECORD_END)
		put_remainders(counts);
	stage_pass(stage, item);
}

static void destroy(struct stage *stage)
{
	struct thread_counts *counts = CONTAINER_OF(stage, struct thread_counts, stage);
	id_map_deinit(&counts->reported);
	free(counts);
}

struct stage *thread_counts_create(const struct event_set *events,
				   const struct recording *recording, struct stage *next)
{
	struct thread_counts *counts = NEW(struct thread_counts);
	*counts = (struct thread_counts){ { put, destroy, next }, events, { recording } };
	return &counts->stage;
}
