#include "capture/stages/feed.h"

#include "capture/stages/unsampled_time.h"
#include "stream/order.h"
#include "stream/throttles.h"

// Forgetting is harmless here, and keeps the map from growing with the threads that have been.
enum { MAX_REMEMBERED = 1 << 17 };

struct feed {
	struct source unordered;
	struct source *ordered;
	struct queue *queue;
	struct tracer *tracer;
	bool in_batch;
	uint64_t watermark_ns;
	struct feed_totals totals;
	struct throttles throttles;
	bool drop_overlap;
	struct id_map sampling_ids; // By thread, CPU and event.
	struct traced traced;
};

static struct error *parse_entry(struct feed *feed, const struct queue_entry *entry,
				 struct chunk *chunk, struct record *out)
{
	struct cursor bytes = cursor_make(entry + 1, entry->size, false);
	struct error *err = NULL;
	if (entry->origin == FROM_TRACER) {
		tracer_parse(entry + 1, chunk, out);
	} else if (entry->origin == FROM_SUPERVISOR) {
		struct supervisor_entry message;
		cursor_read(&bytes, &message, sizeof message);
		*out = (struct record){ .type = message.type, .time_ns = message.time_ns };
	} else {
		err = record_parse(feed->unordered.recording, &bytes, out);
		out->chunk = chunk;
	}
	return err;
}

// For a record of the kernel's, which still lies in the queue's memory.
static const struct queue_entry *entry_of(const struct record *record)
{
	const void *start = record->body - sizeof(struct perf_event_header);
	return (const struct queue_entry *)start - 1;
}

// The tracer's rings are looked at after the watermark was set, so it holds for them too.
static bool begin_batch(struct feed *feed)
{
	feed->in_batch = queue_begin_batch(feed->queue, &feed->watermark_ns);
	if (feed->in_batch && feed->tracer)
		tracer_begin_batch(feed->tracer);
	return feed->in_batch;
}

static struct error *next_unordered(struct source *source, struct record *out)
{
	struct feed *feed = CONTAINER_OF(source, struct feed, unordered);
	if (!feed->in_batch && !begin_batch(feed)) {
		*out = (struct record){ RECORD_END };
		return NULL;
	}
	struct chunk *chunk;
	const struct queue_entry *entry = queue_next(feed->queue, &chunk);
	if (entry)
		return parse_entry(feed, entry, chunk, out);
	if (feed->tracer && tracer_borrow(feed->tracer, out))
		return NULL;
	feed->in_batch = false;
	*out = (struct record){ .type = RECORD_FINISHED_ROUND,
				.time_ns = MAX(feed->watermark_ns, (uint64_t)1) };
	return NULL;
}

static void destroy_unordered(struct source *source)
{
	struct feed *feed = CONTAINER_OF(source, struct feed, unordered);
	throttles_deinit(&feed->throttles);
	id_map_deinit(&feed->sampling_ids);
	free(feed);
}

struct feed *feed_create(struct queue *queue, struct recording *recording, struct tracer *tracer,
			 bool drop_overlap)
{
	struct feed *feed = NEW(struct feed);
	feed->unordered = (struct source){ .recording = recording,
					   .is_live = true,
					   .next = next_unordered,
					   .destroy = destroy_unordered };
	feed->ordered = order_create(&feed->unordered);
	feed->queue = queue;
	feed->tracer = tracer;
	feed->drop_overlap = drop_overlap;
	return feed;
}

void feed_destroy(struct feed *feed)
{
	if (feed)
		source_destroy(feed->ordered);
}

static bool translate_traced(struct feed *feed, struct stage_item *item)
{
	const struct recording *recording = feed->unordered.recording;
	struct traced *traced = &feed->traced;
	tracer_decode(feed->tracer, &item->record, traced);
	if (traced->kind == TRACED_NOTHING)
		return false;
	if (traced->kind == TRACED_COMMAND_LINE) {
		item->record.type = RECORD_COMMAND_LINE;
		item->side = traced->side;
		int32_t pid = item->side.command_line.pid;
		item->side.id = (struct sample_id){ pid, pid, -1, item->record.time_ns };
		return true;
	}
	item->fields = traced->fields;
	if (traced->kind == TRACED_UNSAMPLED)
		unsampled_time_mark(&item->fields, recording->events.items[0], TOO_BRIEF_IP);
	else if (traced->kind == TRACED_WAIT)
		item->fields.id = (*vector_last(&recording->events))->ids.items[0];
	item->record.type = PERF_RECORD_SAMPLE;
	item->record.misc = item->fields.cpumode;
	item->record.event = recording_find_event(recording, item->fields.id);
	return item->record.event;
}

static bool is_overlap(struct feed *feed, const struct stage_item *item)
{
	if (!feed->drop_overlap || event_is_wait(item->record.event))
		return false;
	if (feed->sampling_ids.count > MAX_REMEMBERED)
		id_map_deinit(&feed->sampling_ids);
	const struct sample_fields *fields = &item->fields;
	uint64_t key = (uint64_t)fields->tid << 32 | (uint64_t)(uint16_t)fields->cpu << 16 |
		       (uint16_t)item->record.event->index;
	struct id_entry *first = id_map_put(&feed->sampling_ids, key);
	if (!first->number)
		first->number = fields->id;
	return first->number != fields->id;
}

static struct error *decode_sample(struct feed *feed, struct stage_item *item)
{
	const struct queue_entry *entry = entry_of(&item->record);
	struct sample_fields *fields = &item->fields;
	struct error *err = sample_fields_decode(feed->unordered.recording, &item->record, fields);
	fields->cpu = entry->cpu;
	if (entry->stack_was_cut)
		fields->stack.end = STACK_CUT_OVERLOAD;
	return err;
}

static void count_side_record(struct feed *feed, const struct stage_item *item)
{
	const struct side_record *side = &item->side;
	struct feed_totals *totals = &feed->totals;
	if (side->type == PERF_RECORD_LOST || side->type == PERF_RECORD_LOST_SAMPLES) {
		bool of_side_ring = entry_of(&item->record)->origin == FROM_SIDE_RING;
		*(of_side_ring ? &totals->lost_side_records : &totals->lost_samples) +=
			side->lost.count;
	}
	throttles_add(&feed->throttles, side);
	totals->throttled_ns = feed->throttles.total_ns;
}

struct error *feed_next(struct feed *feed, struct stage_item *out)
{
	for (;;) {
		struct error *err = feed->ordered->next(feed->ordered, &out->record);
		if (err)
			return err;
		uint32_t type = out->record.type;
		if (type == RECORD_TRACER) {
			if (!translate_traced(feed, out))
				continue;
		} else if (type == PERF_RECORD_SAMPLE) {
			err = decode_sample(feed, out);
		} else if (type != RECORD_END && type < RECORD_HEADER_ATTR) {
			if (!(err = side_record_decode(&out->record, &out->side)))
				count_side_record(feed, out);
		}
		if (err || out->record.type != PERF_RECORD_SAMPLE || !is_overlap(feed, out))
			return err;
	}
}

const struct feed_totals *feed_totals(const struct feed *feed)
{
	return &feed->totals;
}
