// A hash table from any 64-bit key to a number or a pointer, with removal. A zeroed map is empty.
// Adding or removing a key invalidates all entry pointers.
#pragma once

#include "base/containers/hash_index.h"

struct id_entry {
	uint64_t key;
	union {
		uint64_t number;
		void *pointer;
	};
	bool used;
};

struct id_map {
	struct id_entry *entries;
	size_t mask, count;
};

// The key's entry, or NULL.
static inline struct id_entry *id_map_find(const struct id_map *map, uint64_t key)
{
	for (size_t position = hash_mix(0, key); map->entries; position++) {
		struct id_entry *entry = &map->entries[position & map->mask];
		if (!entry->used)
			break;
		if (entry->key == key)
			return entry;
	}
	return NULL;
}

// The key's pointer, or NULL.
static inline void *id_map_get(const struct id_map *map, uint64_t key)
{
	const struct id_entry *entry = id_map_find(map, key);
	return entry ? entry->pointer : NULL;
}

// The key's entry, added with a zero value if it was not there.
NEVER_NULL struct id_entry *id_map_put(struct id_map *map, uint64_t key);
void id_map_remove(struct id_map *map, uint64_t key); // The key need not be there.
void id_map_deinit(struct id_map *map); // Usable as a guard.

// The used entry after `entry`; NULL starts and ends the walk.
struct id_entry *id_map_next(const struct id_map *map, struct id_entry *entry);
#define id_map_for_each(entry, map) \
	for (struct id_entry *entry = NULL; (entry = id_map_next(map, entry));)
