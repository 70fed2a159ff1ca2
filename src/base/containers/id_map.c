#include "base/containers/id_map.h"

static struct id_entry *free_entry(struct id_map *map, uint64_t key)
{
	size_t position = hash_mix(0, key);
	while (map->entries[position & map->mask].used)
		position++;
	return &map->entries[position & map->mask];
}

static void grow(struct id_map *map)
{
	SCOPED(id_map_deinit) struct id_map old = *map;
	map->mask = old.entries ? old.mask * 2 + 1 : 15;
	map->entries = memory_alloc(map->mask + 1, sizeof *map->entries);
	id_map_for_each(entry, &old)
		*free_entry(map, entry->key) = *entry;
}

struct id_entry *id_map_put(struct id_map *map, uint64_t key)
{
	struct id_entry *entry = id_map_find(map, key);
	if (entry)
		return entry;
	if (!map->entries || (map->count + 1) * 2 > map->mask)
		grow(map);
	map->count++;
	entry = free_entry(map, key);
	*entry = (struct id_entry){ .key = key, .used = true };
	return entry;
}

void id_map_remove(struct id_map *map, uint64_t key)
{
	struct id_entry *entry = id_map_find(map, key);
	if (!entry)
		return;
	// Later entries move up into the gap where they may, so that no tombstone is needed.
	size_t gap = entry - map->entries;
	for (size_t at = (gap + 1) & map->mask; map->entries[at].used; at = (at + 1) & map->mask) {
		size_t home = hash_mix(0, map->entries[at].key) & map->mask;
		if (((at - home) & map->mask) >= ((at - gap) & map->mask)) {
			map->entries[gap] = map->entries[at];
			gap = at;
		}
	}
	map->entries[gap].used = false;
	map->count--;
}

struct id_entry *id_map_next(const struct id_map *map, struct id_entry *entry)
{
	if (!map->entries)
		return NULL;
	for (entry = entry ? entry + 1 : map->entries; entry <= &map->entries[map->mask]; entry++)
		if (entry->used)
			return entry;
	return NULL;
}

void id_map_deinit(struct id_map *map)
{
	free(map->entries);
	*map = (struct id_map){ 0 };
}
