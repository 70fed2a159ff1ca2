// The addresses of the blocks that were sampled and are not yet freed. It takes no lock, so it is
// safe in a signal handler and after fork, and it uses only its own static memory.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

enum { ADDRESS_HASH_BITS = 20, ADDRESS_HASHES = 1 << ADDRESS_HASH_BITS };

extern _Atomic uint8_t address_counts[ADDRESS_HASHES]; // How many in the set have each hash.

// Neighbours get neighbouring hashes, so that the counts take little of the cache.
static inline uint32_t address_hash(uintptr_t address)
{
	return (address ^ address >> ADDRESS_HASH_BITS) >> 4 & (ADDRESS_HASHES - 1);
}

// False for nearly every address that is not in the set. This is all that most frees cost.
static inline bool address_set_may_have(uintptr_t address)
{
	return atomic_load_explicit(&address_counts[address_hash(address)], memory_order_relaxed);
}

bool address_set_add(uintptr_t address); // Not 0. False if the set is full.
bool address_set_remove(uintptr_t address); // Whether it was there.

#pragma GCC visibility pop
