// The simplest of the rules that walks have used, for BPF to tell which words of a stack the next
// walk will read. Both sides are compiled from this.
//
// No frame comes from these rules. A stale one can only keep the wrong words, and the walk that
// misses the right ones cuts its stack and replaces the rule.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// A shared rule is one word, so it needs no lock. From its lowest bit on, it has three offsets as
// in struct rule, without their signs; three flags; and a tag.
enum {
	SHARED_OFFSET_BITS = 12, // Those of an offset that lie above its alignment.
	SHARED_OFFSET_MASK = ((1 << SHARED_OFFSET_BITS) - 1) * 8,
	SHARED_TAG_SHIFT = 3 * SHARED_OFFSET_BITS + 3,
	SHARED_SLOT_BITS = 14,
};
enum shared_offset { SHARED_CFA, SHARED_FP, SHARED_RETURN };
#define SHARED_STEP (UINT64_C(1) << (SHARED_TAG_SHIFT - 3)) // The offsets lead to a caller.
#define SHARED_FROM_FP (UINT64_C(1) << (SHARED_TAG_SHIFT - 2))
#define SHARED_ROOT (UINT64_C(1) << (SHARED_TAG_SHIFT - 1))

// A new rule replaces the one in its slot.
struct shared_rules {
	uint64_t slots[1 << SHARED_SLOT_BITS];
};

struct shared_place {
	uint64_t *slot;
	uint64_t tag;
};

// Processes with the same `code_key` have the same code at the same addresses.
static inline struct shared_place shared_rule_place(struct shared_rules *rules, uint64_t code_key,
						    uint64_t address, bool is_return)
{
	uint64_t hash = (code_key + 2 * address + is_return) * UINT64_C(0x9e3779b97f4a7c15);
	return (struct shared_place){ &rules->slots[hash >> (64 - SHARED_SLOT_BITS)],
				      hash << SHARED_SLOT_BITS >> SHARED_TAG_SHIFT };
}

static inline uint64_t shared_offset_pack(enum shared_offset which, uint64_t bytes)
{
	return bytes / 8 << which * SHARED_OFFSET_BITS;
}

static inline uint64_t shared_offset_unpack(enum shared_offset which, uint64_t rule)
{
	return (rule >> which * SHARED_OFFSET_BITS) * 8 & SHARED_OFFSET_MASK;
}
