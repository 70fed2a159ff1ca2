// Ids that are sorted into buckets by a small key, in linear time.
#pragma once

#include "base/memory.h"

// The ids with key K are order[starts[K]] up to order[starts[K + 1]].
struct buckets {
	uint32_t *order, *starts;
};

// Sorts the ids below `count` by keys[id], which must be below `key_count`. Those of one key keep
// their order in `ids`, or if that is NULL, they ascend.
struct buckets buckets_sort(const uint32_t *ids, size_t count, const uint32_t *keys,
			    size_t key_count);
void buckets_deinit(struct buckets *buckets); // Usable as a guard.
