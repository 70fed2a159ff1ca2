#include "base/containers/hash_index.h"

enum { SMALL_INDEX = 1 << 15 };

static void place(struct hash_index *index, struct hash_slot slot)
{
	size_t position = slot.hash;
	while (index->slots[position & index->mask].id_plus_one)
		position++;
	index->slots[position & index->mask] = slot;
}

static void grow(struct hash_index *index)
{
	SCOPED(memory_release) struct hash_slot *old = index->slots;
	size_t old_size = old ? index->mask + 1 : 0;
	// Moving the slots costs more than the room that a small index leaves empty.
	index->mask = MAX(old_size * (old_size < SMALL_INDEX ? 4 : 2), 16) - 1;
	index->slots = memory_alloc(index->mask + 1, sizeof *index->slots);
	for (size_t i = 0; i < old_size; i++)
		if (old[i].id_plus_one)
			place(index, old[i]);
}

void hash_index_add(struct hash_index *index, uint64_t hash, uint32_t id)
{
	if (++index->count * 2 > index->mask)
		grow(index);
	place(index, (struct hash_slot){ (uint32_t)hash, id + 1 });
}

void hash_index_deinit(struct hash_index *index)
{
	free(index->slots);
	*index = (struct hash_index){ 0 };
}
