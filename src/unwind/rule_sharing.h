// How a walk passes its rules on to BPF.
#pragma once

#include "unwind/cache.h"
#include "unwind/shared_rules.h"

struct rule_sharing {
	struct shared_rules *rules; // NULL if there is nothing to share, or no more.
	uint64_t code_key;
};

// A shared rule without its tag; 0 if BPF cannot follow this one.
static inline uint64_t rule_pack(const struct rule *rule)
{
	uint32_t cfa = rule->cfa_offset, fp = -(uint32_t)rule->fp_offset;
	uint32_t return_address = -(uint32_t)rule->return_offset;
	if (rule->kind != RULE_OFFSETS || rule->inferred ||
	    (cfa | fp | return_address) & ~SHARED_OFFSET_MASK)
		return rule->kind == RULE_ROOT ? SHARED_ROOT : 0;
	return SHARED_STEP | shared_offset_pack(SHARED_CFA, cfa) |
	       shared_offset_pack(SHARED_FP, fp) |
	       shared_offset_pack(SHARED_RETURN, return_address) |
	       (rule->from_fp ? SHARED_FROM_FP : 0);
}

// Takes the rules in the order of the walk. One that BPF cannot follow ends the sharing, as those
// of its callers would be of no use.
static inline void rule_share(struct rule_sharing *sharing, const struct frame_site *site,
			      const struct rule *rule)
{
	if (!sharing->rules)
		return;
	struct shared_place place = shared_rule_place(sharing->rules, sharing->code_key,
						      site->address, site->is_return);
	uint64_t packed = rule_pack(rule), old = __atomic_load_n(place.slot, __ATOMIC_RELAXED);
	if (!packed) {
		sharing->rules = NULL;
		if (old >> SHARED_TAG_SHIFT != place.tag)
			return;
	}
	packed |= place.tag << SHARED_TAG_SHIFT;
	// A store would take the line from the other CPUs' caches.
	if (packed != old)
		__atomic_store_n(place.slot, packed, __ATOMIC_RELAXED);
}
