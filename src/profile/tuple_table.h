// Numbers tuples of one size from 0, in order of arrival. They are compared as bytes, so they must
// have no padding of unknown content. Set `size` in a zeroed table.
#pragma once

#include "base/buffer.h"
#include "base/hash_index.h"

struct tuple_table {
	size_t size;
	uint32_t count;
	struct buffer tuples;
	struct hash_index index;
};

// Valid until the next tuple is added.
static inline const void *tuple_table_at(const struct tuple_table *table, uint32_t id)
{
	return table->tuples.bytes + id * table->size;
}

// A new tuple gets the id that `count` had.
static inline uint32_t tuple_table_id(struct tuple_table *table, const void *tuple)
{
	uint64_t hash = hash_bytes(tuple, table->size);
	uint32_t id;
	for (struct hash_probe probe = hash_probe_start(&table->index, hash);
	     hash_probe_next(&probe, &id);)
		if (memcmp(tuple_table_at(table, id), tuple, table->size) == 0)
			return id;
	hash_index_add(&table->index, hash, table->count);
	buffer_put(&table->tuples, tuple, table->size);
	return table->count++;
}

static inline void tuple_table_deinit(struct tuple_table *table)
{
	buffer_deinit(&table->tuples);
	hash_index_deinit(&table->index);
}
