#include "stream/order.h"

#include "base/containers/vector.h"

// When this much waits, the older half is passed on without waiting for a round. Until a source has
// shown that it ends rounds at all, less is kept.
enum { MAX_WAITING_RECORDS = 2 << 20 };
#define MAX_WAITING_BYTES (UINT64_C(2) << 30)
#define MAX_WAITING_BYTES_WITHOUT_ROUNDS (UINT64_C(256) << 20)

enum { CACHE_LINE = 64, LINES_AHEAD = 3, RECORDS_AHEAD = 6 };

// Records that came in order of their times, as those of one ring do. It is never empty.
struct run {
	uint64_t time_ns; // Of its next record.
	uint32_t next, end; // In `records`.
};

// Records stay where they were put, and a heap of their runs tells which is the oldest.
struct order {
	struct source source;
	struct source *inner;
	VECTOR(struct record) records; // Each that waits holds its chunk.
	VECTOR(struct run) heap;
	size_t open_run; // The records from here on are a run that is not yet in the heap.
	size_t waiting, most_due;
	uint64_t waiting_bytes;
	uint64_t due_ns; // At most `most_due` records up to this time are handed out next.
	uint64_t newest_ns, last_round_ns;
	bool has_rounds;
	struct record trailer; // The round, or the end, that follows the records that are due.
	bool has_trailer;
	struct chunk *lent; // Holds the record that was handed out last.
};

// Records of one time keep their order. The outcome cannot be predicted, so it has no branch.
static bool precedes(const struct run *a, const struct run *b)
{
	return (a->time_ns < b->time_ns) | ((a->time_ns == b->time_ns) & (a->next < b->next));
}

static void heap_append(struct order *order, struct run run)
{
	struct run *heap = order->heap.items;
	size_t place = order->heap.count++;
	for (; place && precedes(&run, &heap[(place - 1) / 2]); place = (place - 1) / 2)
		heap[place] = heap[(place - 1) / 2];
	heap[place] = run;
}

static void heap_replace_top(struct order *order, struct run run)
{
	struct run *heap = order->heap.items;
	size_t place = 0, count = order->heap.count;
	for (size_t child = 1; child < count; place = child, child = 2 * child + 1) {
		child += precedes(&heap[child + (child + 1 < count)], &heap[child]);
		if (!precedes(&heap[child], &run))
			break;
		heap[place] = heap[child];
	}
	heap[place] = run;
}

static void close_run(struct order *order)
{
	size_t first = order->open_run, end = order->records.count;
	if (first == end)
		return;
	vector_reserve(&order->heap, 1);
	heap_append(order, (struct run){ order->records.items[first].time_ns, first, end });
	order->open_run = end;
}

static void release(struct order *order, uint64_t until_ns, size_t most)
{
	close_run(order);
	order->due_ns = until_ns;
	order->most_due = most;
}

static bool is_due(const struct order *order)
{
	return order->most_due && order->heap.count &&
	       order->heap.items[0].time_ns <= order->due_ns;
}

static const struct record *take_oldest(struct order *order)
{
	struct run run = order->heap.items[0];
	const struct record *oldest = &order->records.items[run.next++];
	if (run.next < run.end) {
		run.time_ns = oldest[1].time_ns;
		// All this was last touched a round ago, and has left the cache since.
		__builtin_prefetch(oldest + MIN(run.end - run.next, (uint32_t)RECORDS_AHEAD));
		for (size_t line = 0; line < LINES_AHEAD; line++)
			__builtin_prefetch(oldest[1].body + MIN(oldest[1].size, line * CACHE_LINE));
	} else {
		run = order->heap.items[--order->heap.count];
	}
	heap_replace_top(order, run);
	order->waiting--;
	order->most_due--;
	order->waiting_bytes -= oldest->size;
	return oldest;
}

static int compare_places(const void *left, const void *right)
{
	return COMPARE(((const struct run *)left)->next, ((const struct run *)right)->next);
}

// Closes the gaps once they are the larger half, which keeps the cost linear.
static void forget_released(struct order *order)
{
	order->most_due = 0;
	if (order->records.count <= 2 * order->waiting)
		return;
	close_run(order);
	vector_sort(&order->heap, compare_places);
	size_t runs = order->heap.count, kept = 0;
	order->heap.count = 0;
	for (size_t i = 0; i < runs; i++) {
		struct run run = order->heap.items[i];
		size_t length = run.end - run.next;
		memmove(&order->records.items[kept], &order->records.items[run.next],
			length * sizeof *order->records.items);
		heap_append(order, (struct run){ run.time_ns, kept, kept + length });
		kept += length;
	}
	order->records.count = order->open_run = kept;
}

static void end_round(struct order *order, const struct record *trailer)
{
	if (trailer->type == RECORD_END)
		release(order, UINT64_MAX, SIZE_MAX);
	else
		release(order, trailer->time_ns ?: order->last_round_ns, SIZE_MAX);
	order->last_round_ns = order->newest_ns;
	order->has_rounds = true;
	order->trailer = *trailer;
	order->has_trailer = true;
	chunk_hold(trailer->chunk);
}

static void keep(struct order *order, const struct record *record)
{
	if (order->records.count && record->time_ns < vector_last(&order->records)->time_ns)
		close_run(order);
	vector_push(&order->records, *record);
	order->waiting++;
	chunk_hold(record->chunk);
	order->newest_ns = MAX(order->newest_ns, record->time_ns);
	order->waiting_bytes += record->size;
	uint64_t most = order->has_rounds ? MAX_WAITING_BYTES : MAX_WAITING_BYTES_WITHOUT_ROUNDS;
	if (order->waiting >= MAX_WAITING_RECORDS || order->waiting_bytes >= most)
		release(order, UINT64_MAX, (order->waiting + 1) / 2);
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
	while (!is_due(order) && !order->has_trailer) {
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
	if (is_due(order)) {
		*out = *take_oldest(order);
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
	close_run(order);
	vector_for_each(run, &order->heap)
		for (size_t i = run->next; i < run->end; i++)
			chunk_drop(order->records.items[i].chunk);
	vector_deinit(&order->records);
	vector_deinit(&order->heap);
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
