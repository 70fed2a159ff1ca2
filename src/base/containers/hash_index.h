// Finds items in an array that the caller owns: the index holds only hashes and positions. Items
// are never removed. interned.h and string_table.h are built on it. A zeroed index is empty.
#pragma once

#include "base/memory.h"

// Folds a value into a hash. Start from any constant, or from the first value.
static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
	unsigned __int128 product =
		(unsigned __int128)(hash ^ 0x9e3779b97f4a7c15) * (value ^ 0xd6e8feb86659fd93);
	return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

static inline uint64_t hash_bytes(const void *bytes, size_t size)
{
	const char *next = bytes;
	uint64_t hash = size, word = 0;
	for (; size >= sizeof word; next += sizeof word, size -= sizeof word) {
		memcpy(&word, next, sizeof word);
		hash = hash_mix(hash, word);
	}
	for (word = 0; size; size--)
		word = word << 8 | (uint8_t)*next++;
	return hash_mix(hash, word);
}

struct hash_slot {
	uint32_t hash;
	uint32_t id_plus_one; // Zero in a free slot.
};

struct hash_index {
	struct hash_slot *slots;
	size_t mask, count;
};

struct hash_probe {
	const struct hash_index *index;
	uint32_t hash;
	size_t position;
};

static inline struct hash_probe hash_probe_start(const struct hash_index *index, uint64_t hash)
{
	return (struct hash_probe){ index, (uint32_t)hash, (uint32_t)hash };
}

// Gives the next id that was added under this hash.
static inline bool hash_probe_next(struct hash_probe *probe, uint32_t *id)
{
	while (probe->index->slots) {
		struct hash_slot slot = probe->index->slots[probe->position++ & probe->index->mask];
		if (!slot.id_plus_one)
			break;
		if (slot.hash == probe->hash) {
			*id = slot.id_plus_one - 1;
			return true;
		}
	}
	return false;
}

void hash_index_add(struct hash_index *index, uint64_t hash, uint32_t id);
void hash_index_deinit(struct hash_index *index); // Usable as a guard.
