// A vector that holds each distinct row once, so that a row's position can stand for it. Rows are
// compared as bytes: their type must have no padding, and their strings must be interned.
#pragma once

#include "base/hash_index.h"
#include "base/vector.h"

// The vector macros work on it. A zeroed one is empty.
#define INTERNED(type)                   \
	struct {                         \
		type *items;             \
		size_t count, capacity;  \
		struct hash_index index; \
	}

// Takes the last row away again if an earlier one starts with the same `key_size` bytes.
static inline uint32_t intern_last(struct hash_index *index, const void *rows, size_t *count,
				   size_t row_size, size_t key_size)
{
	const uint8_t *bytes = rows, *last = bytes + (*count - 1) * row_size;
	uint64_t hash = hash_bytes(last, key_size);
	uint32_t id;
	for (struct hash_probe probe = hash_probe_start(index, hash); hash_probe_next(&probe, &id);)
		if (memcmp(bytes + id * row_size, last, key_size) == 0) {
			--*count;
			return id;
		}
	hash_index_add(index, hash, *count - 1);
	return *count - 1;
}

// In a tree that is added path by path, most rows come right after their parent. They are found
// there, so they stay out of the index, where each would cost a cache miss.
static inline uint32_t intern_last_child(struct hash_index *index, const void *rows, size_t *count,
					 size_t row_size, uint32_t parent)
{
	const uint8_t *bytes = rows;
	size_t next = (size_t)parent + 1, last = *count - 1;
	if (memcmp(bytes + next * row_size, bytes + last * row_size, row_size) != 0)
		return intern_last(index, rows, count, row_size, row_size);
	*count -= next != last;
	return next;
}

// The position of the row that equals `row` in the members before `first_value`; added if new.
#define intern_by_key(table, row, first_value)                                      \
	(vector_push(table, row),                                                   \
	 intern_last(&(table)->index, (table)->items, &(table)->count, sizeof(row), \
		     offsetof(__typeof__(row), first_value)))

// The position of the row that equals `row`; added if new.
#define intern(table, row)        \
	(vector_push(table, row), \
	 intern_last(&(table)->index, (table)->items, &(table)->count, sizeof(row), sizeof(row)))

// The same for a table that is a tree, where `row` holds the position of its `parent`. All rows
// but the root must be added this way.
#define intern_child(table, row, parent)                                             \
	(vector_push(table, row), intern_last_child(&(table)->index, (table)->items, \
						    &(table)->count, sizeof(row), (row).parent))

#define interned_deinit(table) (hash_index_deinit(&(table)->index), vector_deinit(table))
