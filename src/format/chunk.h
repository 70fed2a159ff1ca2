// The memory that records lie in. Stages pass records by reference and keep the bytes alive by
// holding their chunk, so a sample is not copied on its way from a file or a queue to its sink.
#pragma once

#include "base/memory.h"

// Only the thread that drives the pipeline holds and drops chunks.
struct chunk {
	size_t holders;
	// Called when the last holder lets go. Every chunk is dropped before its source is
	// destroyed.
	void (*recycle)(struct chunk *chunk);
};

static inline struct chunk *chunk_hold(struct chunk *chunk) // Accepts NULL.
{
	if (chunk)
		chunk->holders++;
	return chunk;
}

static inline void chunk_drop(struct chunk *chunk) // Accepts NULL.
{
	if (chunk && --chunk->holders == 0)
		chunk->recycle(chunk);
}

// A chunk on the heap with one holder, and `size` bytes at *bytes.
struct chunk *chunk_create(size_t size, uint8_t **bytes);
