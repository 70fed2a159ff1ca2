// Rule 6: no more than is so. Something is named as the cause of some time only if it has most of
// it.
#pragma once

#include "base/containers/id_map.h"

// Time by key. A zeroed one is empty.
struct tally {
	struct id_map sums;
	uint64_t total_ns;
	uint64_t leader, leader_ns; // The key with the most time.
};

static inline void tally_deinit(struct tally *tally) // Usable as a guard.
{
	id_map_deinit(&tally->sums);
}

// Returns whether the key now leads.
static inline bool tally_add(struct tally *tally, uint64_t key, uint64_t time_ns)
{
	uint64_t sum_ns = id_map_put(&tally->sums, key)->number += time_ns;
	tally->total_ns += time_ns;
	if (sum_ns <= tally->leader_ns)
		return false;
	tally->leader = key;
	tally->leader_ns = sum_ns;
	return true;
}

static inline uint64_t tally_get(const struct tally *tally, uint64_t key)
{
	const struct id_entry *sum = id_map_find(&tally->sums, key);
	return sum ? sum->number : 0;
}

static inline bool is_most(uint64_t part, uint64_t whole)
{
	return part > whole / 2;
}

// The key that has most of the time, or 0 if the time is spread.
static inline uint64_t tally_majority(const struct tally *tally)
{
	return is_most(tally->leader_ns, tally->total_ns) ? tally->leader : 0;
}
