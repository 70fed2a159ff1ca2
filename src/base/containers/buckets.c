#include "base/containers/buckets.h"

struct buckets buckets_sort(const uint32_t *ids, size_t count, const uint32_t *keys,
			    size_t key_count)
{
	uint32_t *order = memory_alloc(count, sizeof *order);
	uint32_t *starts = memory_alloc(key_count + 1, sizeof *starts);
	// Each bucket's end is found first, and moves down to become its start.
	for (size_t id = 0; id < count; id++)
		starts[keys[id]]++;
	for (size_t key = 1; key <= key_count; key++)
		starts[key] += starts[key - 1];
	for (size_t i = count; i--;) {
		uint32_t id = ids ? ids[i] : i;
		order[--starts[keys[id]]] = id;
	}
	return (struct buckets){ order, starts };
}

void buckets_deinit(struct buckets *buckets)
{
	free(buckets->order);
	free(buckets->starts);
}
