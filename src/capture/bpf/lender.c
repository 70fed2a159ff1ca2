#include "capture/bpf/lender.h"

enum { CACHE_LINE = 64, ENTRIES_AHEAD = 3 };

static struct loan *loan_at(struct lender *lender, uint64_t position)
{
	return &lender->loans[position / lender->loan_size % ARRAY_SIZE(lender->loans)];
}

static void return_room(struct chunk *chunk)
{
	struct lender *lender = CONTAINER_OF(chunk, struct loan, chunk)->lender;
	while (lender->tail < lender->next && !loan_at(lender, lender->tail)->chunk.holders)
		lender->tail = loan_at(lender, lender->tail)->end;
	__atomic_store_n(&lender->ring.state->tail, lender->tail, __ATOMIC_RELEASE);
}

void lender_init(struct lender *lender, struct ring_view ring)
{
	*lender = (struct lender){ .ring = ring, .loan_size = ring.size / LOANS_PER_RING };
	for (size_t i = 0; i < ARRAY_SIZE(lender->loans); i++)
		lender->loans[i] = (struct loan){ .chunk.recycle = return_room, .lender = lender };
}

void lender_begin(struct lender *lender)
{
	struct ring *state = lender->ring.state;
	lender->head = __atomic_load_n(&state->head, __ATOMIC_ACQUIRE);
	// One CPU's call serves them all.
	__atomic_store_n(&state->wake_origin, lender->head, __ATOMIC_RELAXED);
}

// Only an entry tells where the next begins, but neighbours are often of one size.
static void prefetch_after(const struct entry *entry)
{
	for (size_t i = 1; i <= ENTRIES_AHEAD; i++)
		__builtin_prefetch((const uint8_t *)entry + i * entry->size);
	for (size_t offset = CACHE_LINE; offset <= sizeof *entry; offset += CACHE_LINE)
		__builtin_prefetch((const uint8_t *)entry + offset);
}

struct entry *lender_next(struct lender *lender, struct chunk **chunk)
{
	while (lender->next < lender->head) {
		struct entry *entry = ring_view_entry(&lender->ring, lender->next);
		if (!entry)
			break;
		struct loan *loan = loan_at(lender, lender->next);
		loan->end = lender->next += entry->size;
		chunk_hold(&loan->chunk);
		if (entry->kind != ENTRY_PADDING) {
			prefetch_after(entry);
			*chunk = &loan->chunk;
			return entry;
		}
		chunk_drop(&loan->chunk);
	}
	return NULL;
}
