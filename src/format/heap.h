// How a recording holds what --heap found.
//
// A heap-alloc sample is one sampled block. Its period is the bytes that it stands for, its weight
// the block's own size, and its address a number that no other block has. Releases say when those
// bytes were given back. A heap-live sample repeats a block that was still held when its process
// exited or the file ended.
#pragma once

#include "format/heap_names.h"
#include "format/records/record.h"

enum heap_event_kind { HEAP_NONE, HEAP_ALLOC, HEAP_LIVE };

static inline enum heap_event_kind heap_event_kind(const struct event_desc *event)
{
	if (event->unit != UNIT_BYTES)
		return HEAP_NONE;
	return strcmp(event->name, HEAP_LIVE_NAME) == 0 ? HEAP_LIVE : HEAP_ALLOC;
}

const struct event_desc *heap_find_event(const struct recording *recording,
					 enum heap_event_kind kind); // Or NULL.
// Whether the blocks are pages that became resident, as nothing could be preloaded.
bool heap_is_resident(const struct recording *recording);
// Turns the attributes with which one of the events was opened into those that a file has for it.
void heap_store_attr(const struct recording *live, struct perf_event_attr *attr);

// What a sample adds to the variance of a sum. A block that was sure to be sampled adds next to
// none.
static inline double heap_variance(uint64_t bytes, uint64_t block_size)
{
	return (double)bytes * (double)(bytes > block_size ? bytes - block_size : 1);
}

struct heap_release {
	uint64_t block, time_ns;
	uint64_t bytes; // Less than the block stands for, if a part of a mapping was unmapped.
	bool at_exit; // The process never gave it back.
};

void heap_release_encode(const struct heap_release *release, struct buffer *out);
bool heap_release_decode(const struct record *record,
			 struct heap_release *out); // False if damaged.
