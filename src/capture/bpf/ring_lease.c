#include "capture/bpf/ring_lease.h"

enum { ENTRIES_AHEAD = 8 };

static struct loan *loan_at(struct ring_lease *lease, uint64_t position)
{
	return &lease->loans[position / lease->loan_size % ARRAY_SIZE(lease->loans)];
}

static void return_room(struct chunk *chunk)
{
	struct ring_lease *lease = CONTAINER_OF(chunk, struct loan, chunk)->lease;
	while (lease->tail < lease->next && !loan_at(lease, lease->tail)->chunk.holders)
		lease->tail = loan_at(lease, lease->tail)->end;
	__atomic_store_n(&lease->ring.state->tail, lease->tail, __ATOMIC_RELEASE);
}

void ring_lease_init(struct ring_lease *lease, struct ring_view ring)
{
	*lease = (struct ring_lease){ .ring = ring, .loan_size = ring.size / LOANS_PER_RING };
	for (size_t i = 0; i < ARRAY_SIZE(lease->loans); i++)
		lease->loans[i] = (struct loan){ .chunk.recycle = return_room, .lease = lease };
}

void ring_lease_begin(struct ring_lease *lease)
{
	struct ring *state = lease->ring.state;
	lease->head = __atomic_load_n(&state->head, __ATOMIC_ACQUIRE);
	// One CPU's call serves them all.
	__atomic_store_n(&state->wake_origin, lease->head, __ATOMIC_RELAXED);
}

// Only an entry tells where the next begins, but neighbours are often of one size.
static void prefetch_after(const struct entry *entry)
{
	for (size_t i = 1; i <= ENTRIES_AHEAD; i++)
		__builtin_prefetch((const uint8_t *)entry + i * entry->size);
}

struct entry *ring_lease_next(struct ring_lease *lease, struct chunk **chunk)
{
	while (lease->next < lease->head) {
		struct entry *entry = ring_view_entry(&lease->ring, lease->next);
		if (!entry)
			break;
		struct loan *loan = loan_at(lease, lease->next);
		loan->end = lease->next += entry->size;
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
