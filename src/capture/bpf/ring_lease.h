// Hands out the entries of a CPU's ring where they lie, so that the pipeline reads only the few
// words of a stack that it needs. The room goes back to BPF as their chunks are dropped; while it
// is used up, BPF writes to the shared ring, which the readers copy.
#pragma once

#include "capture/bpf/abi.h"
#include "format/chunk.h"

// A ring as the recorder sees it.
struct ring_view {
	struct ring *state;
	uint8_t *bytes;
	uint64_t size, secret;
};

// The entry at a position before the ring's head; NULL if it is still being written.
static inline struct entry *ring_view_entry(const struct ring_view *ring, uint64_t position)
{
	struct entry *entry = (void *)(ring->bytes + (position & (ring->size - 1)));
	uint64_t seal = __atomic_load_n(&entry->seal, __ATOMIC_ACQUIRE);
	return seal == (position ^ ring->secret) ? entry : NULL;
}

enum { LOANS_PER_RING = 16 };

// The entries that begin in one part of the ring.
struct loan {
	struct chunk chunk;
	struct ring_lease *lease;
	uint64_t end;
};

// For the thread that drives the pipeline. It must not move once it is initialized.
struct ring_lease {
	struct ring_view ring;
	uint64_t loan_size;
	uint64_t tail, next, head; // Up to `next`, entries have been lent.
	struct loan loans[2 * LOANS_PER_RING]; // A full ring's two ends may lie in the same part.
};

void ring_lease_init(struct ring_lease *lease, struct ring_view ring);

// Takes note of what BPF has written so far.
void ring_lease_begin(struct ring_lease *lease);
// The next of those entries, or NULL. It lasts until the caller drops *chunk.
struct entry *ring_lease_next(struct ring_lease *lease, struct chunk **chunk);
