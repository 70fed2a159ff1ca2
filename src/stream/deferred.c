#include "stream/deferred.h"

#include "format/file/attr.h"
#include "format/records/side_records.h"

// A thread may stay in the kernel for good. With this much behind its sample, that goes as it is.
enum { MAX_HELD_RECORDS = 1 << 20, MAX_HELD_BYTES = 128 << 20 };

struct held_record {
	struct record record; // It holds its chunk.
	bool waits;
	uint64_t cookie;
	uint64_t earlier; // The number of another that waits for this cookie, or 0.
};

struct deferred {
	struct source source;
	struct source *inner;
	VECTOR(struct held_record) held;
	uint64_t first_number; // Of held.items[0]; they count from 1.
	size_t next; // The first that has not been handed out.
	uint64_t held_bytes;
	struct id_map latest_by_cookie;
	bool ended;
	struct chunk *lent; // Holds the record that was handed out last.
	u64_vector chain;
	struct buffer encoded;
};

static bool find_cookie(const struct word_array *chain, uint64_t *cookie)
{
	if (chain->count < 2 || word_at(chain, chain->count - 2) != CONTEXT_USER_DEFERRED)
		return false;
	*cookie = word_at(chain, chain->count - 1);
	return true;
}

// Replaces a sample with one that has the whole chain, if that fits in a record.
static void join(struct deferred *deferred, struct record *sample, const struct word_array *user)
{
	struct sample_fields fields;
	SCOPED(error_release)
	struct error *err = sample_fields_decode(deferred->source.recording, sample, &fields);
	const struct word_array *kernel = &fields.stack.callchain;
	u64_vector *chain = &deferred->chain;
	chain->count = deferred->encoded.size = 0;
	for (size_t i = 0; i + 2 < kernel->count; i++)
		vector_push(chain, word_at(kernel, i));
	vector_push(chain, PERF_CONTEXT_USER);
	for (size_t i = 0; i < user->count; i++)
		vector_push(chain, word_at(user, i));
	fields.stack.callchain = (struct word_array){ (const uint8_t *)chain->items, chain->count };
	if (err || !sample_fields_encode(sample->event, &fields, &deferred->encoded))
		return;
	uint8_t *body;
	deferred->held_bytes -= sample->size;
	sample->size = deferred->encoded.size - RECORD_HEADER_SIZE;
	deferred->held_bytes += sample->size;
	chunk_drop(sample->chunk);
	sample->chunk = chunk_create(sample->size, &body);
	sample->body = memcpy(body, deferred->encoded.bytes + RECORD_HEADER_SIZE, sample->size);
	sample->swap = false;
}

static struct error *complete_samples(struct deferred *deferred, const struct record *record)
{
	struct side_record side;
	struct error *err = side_record_decode(record, &side);
	const struct id_entry *latest =
		id_map_find(&deferred->latest_by_cookie, side.deferred.cookie);
	if (err || !latest)
		return err;
	for (uint64_t number = latest->number; number >= deferred->first_number + deferred->next;) {
		struct held_record *held = &deferred->held.items[number - deferred->first_number];
		if (deferred->held_bytes < 2 * (uint64_t)MAX_HELD_BYTES)
			join(deferred, &held->record, &side.deferred.callchain);
		held->waits = false;
		number = held->earlier;
	}
	id_map_remove(&deferred->latest_by_cookie, side.deferred.cookie);
	return NULL;
}

static struct error *read_one(struct deferred *deferred)
{
	struct held_record held = { 0 };
	struct error *err = deferred->inner->next(deferred->inner, &held.record);
	if (!err && held.record.type == RECORD_CALLCHAIN_DEFERRED)
		err = complete_samples(deferred, &held.record);
	if (!err && held.record.type == PERF_RECORD_SAMPLE) {
		struct sample_fields fields;
		err = sample_fields_decode(deferred->source.recording, &held.record, &fields);
		held.waits = !err && find_cookie(&fields.stack.callchain, &held.cookie);
	}
	if (err)
		return err;
	if (held.waits) {
		struct id_entry *latest = id_map_put(&deferred->latest_by_cookie, held.cookie);
		held.earlier = latest->number;
		latest->number = deferred->first_number + deferred->held.count;
	}
	deferred->ended = held.record.type == RECORD_END;
	deferred->held_bytes += held.record.size;
	chunk_hold(held.record.chunk);
	vector_push(&deferred->held, held);
	return NULL;
}

static bool first_is_due(const struct deferred *deferred)
{
	size_t count = deferred->held.count - deferred->next;
	return count && (!deferred->held.items[deferred->next].waits || deferred->ended ||
			 count >= MAX_HELD_RECORDS || deferred->held_bytes >= MAX_HELD_BYTES);
}

// Moving the rest only when it is the smaller half keeps the cost linear.
static void forget_handed_out(struct deferred *deferred)
{
	size_t rest = deferred->held.count - deferred->next;
	if (deferred->next <= rest)
		return;
	memmove(deferred->held.items, deferred->held.items + deferred->next,
		rest * sizeof *deferred->held.items);
	deferred->first_number += deferred->next;
	deferred->held.count = rest;
	deferred->next = 0;
}

static struct error *deferred_next(struct source *source, struct record *out)
{
	struct deferred *deferred = CONTAINER_OF(source, struct deferred, source);
	chunk_drop(TAKE(deferred->lent));
	forget_handed_out(deferred);
	while (!first_is_due(deferred)) {
		struct error *err = read_one(deferred);
		if (err)
			return err;
	}
	const struct held_record *held = &deferred->held.items[deferred->next];
	const struct id_entry *latest = id_map_find(&deferred->latest_by_cookie, held->cookie);
	if (latest && latest->number == deferred->first_number + deferred->next)
		id_map_remove(&deferred->latest_by_cookie, held->cookie);
	deferred->next++;
	deferred->held_bytes -= held->record.size;
	deferred->lent = held->record.chunk;
	*out = held->record;
	return NULL;
}

static struct error *deferred_decode(struct source *source, const struct record *record,
				     struct sample_fields *out)
{
	struct error *err = sample_fields_decode(source->recording, record, out);
	uint64_t cookie;
	if (!err && find_cookie(&out->stack.callchain, &cookie))
		out->stack.end = STACK_CUT_UNAVAILABLE;
	return err;
}

static double deferred_progress(const struct source *source)
{
	return source_progress(CONTAINER_OF(source, const struct deferred, source)->inner);
}

static void deferred_destroy(struct source *source)
{
	struct deferred *deferred = CONTAINER_OF(source, struct deferred, source);
	chunk_drop(deferred->lent);
	for (size_t i = deferred->next; i < deferred->held.count; i++)
		chunk_drop(deferred->held.items[i].record.chunk);
	vector_deinit(&deferred->held);
	id_map_deinit(&deferred->latest_by_cookie);
	vector_deinit(&deferred->chain);
	buffer_deinit(&deferred->encoded);
	source_destroy(deferred->inner);
	free(deferred);
}

struct source *deferred_create(struct source *inner)
{
	bool defers = false;
	vector_for_each(event, &inner->recording->events)
		defers |= attr_defers_call_chains(&(*event)->attr);
	if (!defers)
		return inner;
	struct deferred *deferred = NEW(struct deferred);
	deferred->inner = inner;
	deferred->first_number = 1;
	deferred->source = (struct source){ .recording = inner->recording,
					    .name = inner->name,
					    .next = deferred_next,
					    .decode_sample = deferred_decode,
					    .progress = deferred_progress,
					    .destroy = deferred_destroy };
	return &deferred->source;
}
