#include "capture/heap/library/address_set.h"

#include <stddef.h>

// A bucket is a list of groups, which only grows. Pages that no group has reached take no memory.
enum { GROUP_SLOTS = 3, MAX_GROUPS = 1 << 19, HASHES_PER_BUCKET = 8 };
enum { MAX_COUNT = 128 }; // Threads that race past it have room to spare.

struct group {
	_Atomic uintptr_t slots[GROUP_SLOTS]; // 0 if free.
	_Atomic uint32_t next; // Counts from 1; 0 at the end.
};

_Atomic uint8_t address_counts[ADDRESS_HASHES];
static _Atomic uint32_t buckets[ADDRESS_HASHES / HASHES_PER_BUCKET];
static struct group groups[MAX_GROUPS];
static _Atomic uint32_t group_count;

// The group that a link leads to, which is added if there is none. NULL if none is left.
static struct group *follow_or_extend(_Atomic uint32_t *link)
{
	uint32_t number = *link;
	if (!number && group_count < MAX_GROUPS) {
		uint32_t fresh = ++group_count;
		// The loser of a race follows the winner's link, and its own group stays unused.
		if (fresh <= MAX_GROUPS && atomic_compare_exchange_strong(link, &number, fresh))
			number = fresh;
	}
	return number ? &groups[number - 1] : NULL;
}

static bool replace(struct group *group, uintptr_t from, uintptr_t to)
{
	for (size_t i = 0; i < GROUP_SLOTS; i++) {
		uintptr_t expected = from;
		if (group->slots[i] == from &&
		    atomic_compare_exchange_strong(&group->slots[i], &expected, to))
			return true;
	}
	return false;
}

bool address_set_add(uintptr_t address)
{
	address_set_remove(address); // It may have been freed in a way that is not interposed.
	uint32_t hash = address_hash(address);
	if (address_counts[hash] >= MAX_COUNT)
		return false;
	for (struct group *group = follow_or_extend(&buckets[hash / HASHES_PER_BUCKET]); group;
	     group = follow_or_extend(&group->next)) {
		if (replace(group, 0, address)) {
			address_counts[hash]++;
			return true;
		}
	}
	return false;
}

bool address_set_remove(uintptr_t address)
{
	if (!address || !address_set_may_have(address))
		return false;
	uint32_t hash = address_hash(address);
	for (uint32_t number = buckets[hash / HASHES_PER_BUCKET]; number;
	     number = groups[number - 1].next) {
		if (replace(&groups[number - 1], address, 0)) {
			address_counts[hash]--;
			return true;
		}
	}
	return false;
}
