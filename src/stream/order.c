#include "stream/order.h"

#include "base/vector.h"

// When this much waits, the older half is passed on without waiting for a round. Until a source has
// shown that it ends rounds at all, less is kept.
enum { MAX_WAITING_RECORDS = 2 << 20 };
#define MAX_WAITING_BYTES (UINT64_C(2) << 30)
#define MAX_WAITING_BYTES_WITHOUT_ROUNDS (UINT64_C(256) << 20)

typedef VECTOR(struct record) record_vector;

struct order {
	struct source source;
	struct source *inner;
	record_vector waiting, scratch; // Each waiting record holds its chunk.
	size_t next, ready; // waiting[next, ready) is sorted and due.
	bool unsorted;
	uint64_t waiting_bytes;
	uint64_t newest_ns, last_round_ns;
	bool has_rounds;
	struct record trailer; // The round, or the end, that follows the records that are due.
	bool has_trailer;
	struct chunk *lent; // Holds the record that was handed out last.
};

static size_t run_end(const record_vector *records, size_t first)
{
	size_t end = MIN(first + 1, records->count);
	while (end < records->count &&
	       records->items[end].time_ns >= records->items[end - 1].time_ns)
		end++;
	return end;
}

// Merges neighbouring runs, and returns how many are left.
static size_t merge_runs(const record_vector *in, struct record *out)
{
	size_t runs = 0;
	for (size_t first = 0; first < in->count; runs++) {
		size_t middle = run_end(in, first), end = run_end(in, middle);
		const struct record *left = &in->items[first], *left_end = &in->items[middle];
		const struct record *right = left_end, *right_end = &in->items[end];
		while (left < left_end || right < right_end) {
			bool take_right = left == left_end ||
					  (right < right_end && right->time_ns < left->time_ns);
			*out++ = take_right ? *right++ : *left++;
		}
		first = end;
	}
	return runs;
}

// Each ring is in order already, so a natural merge sort takes log(rings) passes.
static void sort_waiting(struct order *order)
{
	while (order->unsorted) {
		vector_reserve(&order->scratch, order->waiting.count);
		order->unsorted = merge_runs(&order->waiting, order->scratch.items) > 1;
		record_vector merged = order->scratch;
		merged.count = order->waiting.count;
		order->scratch = order->waiting;
		order->scratch.count = 0;
		order->waiting = merged;
	}
}

static void release_until(struct order *order, uint64_t time_ns)
{
	sort_waiting(order);
	while (order->ready < order->waiting.count &&
	       order->waiting.items[order->ready].time_ns <= time_ns)
		order->ready++;
}

static void forget_released(struct order *order)
{
	if (!order->next)
		return;
	order->waiting.count -= order->next;
	memmove(order->waiting.items, &order->waiting.items[order->next],
		order->waiting.count * sizeof *order->waiting.items);
	order->next = order->ready = 0;
}

static void end_round(struct order *order, const struct record *trailer)
{
	if (trailer->type == RECORD_END)
		release_until(order, UINT64_MAX);
	else
		release_until(order, trailer->time_ns ? trailer->time_ns : order->last_round_ns);
	order->last_round_ns = order->newest_ns;
	order->has_rounds = true;
	order->trailer = *trailer;
	order->has_trailer = true;
	chunk_hold(trailer->chunk);
}

static void keep(struct order *order, const struct record *record)
{
	order->unsorted |=
		order->waiting.count && record->time_ns < vector_last(&order->waiting)->time_ns;
	vector_push(&order->waiting, *record);
	chunk_hold(record->chunk);
	order->newest_ns = MAX(order->newest_ns, record->time_ns);
	order->waiting_bytes += record->size;
	uint64_t most = order->has_rounds ? MAX_WAITING_BYTES : MAX_WAITING_BYTES_WITHOUT_ROUNDS;
	if (order->waiting.count >= MAX_WAITING_RECORDS || order->waiting_bytes >= most) {
		sort_waiting(order);
		order->ready = (order->waiting.count + 1) / 2;
	}
}

// Without sample_id_all only samples have times, and sorting them would move them past mappings.
static bool can_be_ordered(const struct record *record)
{
	return record->time_ns && record->time_ns != UINT64_MAX &&
	       (!record->event || record->event->attr.sample_id_all);
}

static struct error *order_next(struct source *source, struct record *out)
{
	struct order *order = CONTAINER_OF(source, struct order, source);
	chunk_drop(TAKE(order->lent));
	while (order->next == order->ready && !order->has_trailer) {
		forget_released(order);
		struct error *err = order->inner->next(order->inner, out);
		if (err)
			return err;
		if (out->type == RECORD_END)
			end_round(order, &(struct record){ RECORD_END });
		else if (out->type == RECORD_FINISHED_ROUND)
			end_round(order, out);
		else if (can_be_ordered(out))
			keep(order, out);
		else
			return NULL;
	}
	if (order->next < order->ready) {
		*out = order->waiting.items[order->next++];
		order->waiting_bytes -= out->size;
	} else {
		*out = order->trailer;
		order->has_trailer = false;
	}
	order->lent = out->chunk;
	return NULL;
}

static double order_progress(const struct source *source)
{
	return source_progress(CONTAINER_OF(source, const struct order, source)->inner);
}

static void order_destroy(struct source *source)
{
	struct order *order = CONTAINER_OF(source, struct order, source);
	chunk_drop(order->lent);
	if (order->has_trailer)
		chunk_drop(order->trailer.chunk);
	forget_released(order);
	vector_for_each(record, &order->waiting)
		chunk_drop(record->chunk);
	vector_deinit(&order->waiting);
	vector_deinit(&order->scratch);
	source_destroy(order->inner);
	free(order);
}

struct source *order_create(struct source *inner)
{
	struct order *order = NEW(struct order);
	order->inner = inner;
	order->source = (struct source){ .recording = inner->recording,
					 .name = inner->name,
					 .is_live = inner->is_live,
					 .next = order_next,
					 .progress = order_progress,
					 .destroy = order_destroy };
	return &order->source;
}
