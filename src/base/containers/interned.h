// A vector that holds each distinct row once, so that a row's position can stand for it. Keys are
// compared as bytes: they must have no padding, and their strings must come from a string_table.
#pragma once

#include "base/containers/hash_index.h"
#include "base/containers/vector.h"

// The vector macros work on it. A zeroed one is empty.
#define INTERNED(type)                   \
	struct {                         \
		type *items;             \
		size_t count, capacity;  \
		struct hash_index index; \
	}

// The position of the row that starts with the same `key_size` bytes as `row`. If there is none it
// is `count`, where the caller must put the row. Inlined, so that the sizes are constants.
__attribute__((always_inline)) static inline uint32_t
interned_place(struct hash_index *index, const void *rows, size_t count, const void *row,
	       size_t row_size, size_t key_size)
{
	uint64_t hash = hash_bytes(row, key_size);
	uint32_t id;
	for (struct hash_probe probe = hash_probe_start(index, hash); hash_probe_next(&probe, &id);)
		if (memcmp((const char *)rows + id * row_size, row, key_size) == 0)
			return id;
	hash_index_add(index, hash, count);
	return count;
}

#define intern_prefix(table, row, key_size)                                                    \
	({                                                                                     \
		uint32_t id_ = interned_place(&(table)->index, (table)->items, (table)->count, \
					      &(row), sizeof(row), key_size);                  \
		if (id_ == (table)->count)                                                     \
			vector_push(table, row);                                               \
		id_;                                                                           \
	})

// The position of the row that equals `row`, a variable; added if new.
#define intern(table, row) intern_prefix(table, row, sizeof(row))

// The same where only the members up to `last_key` tell rows apart. A known row keeps its others.
#define intern_by_key(table, row, last_key) \
	intern_prefix(table, row, offsetof(__typeof__(row), last_key) + sizeof((row).last_key))

// For a table that is a tree, where `row` holds the position of its `parent`. All rows but the root
// must be added this way. Most come right after their parent. Those are found there and left out of
// the index, which then stays small enough for the cache.
#define intern_child(table, row, parent)                                           \
	({                                                                         \
		uint32_t next_ = (row).parent + 1;                                 \
		if (next_ == (table)->count)                                       \
			vector_push(table, row);                                   \
		else if (memcmp(&(table)->items[next_], &(row), sizeof(row)) != 0) \
			next_ = intern(table, row);                                \
		next_;                                                             \
	})

#define interned_deinit(table) (hash_index_deinit(&(table)->index), vector_deinit(table))
