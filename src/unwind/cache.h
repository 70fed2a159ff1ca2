// One thread's memory of regions and rules. Rules of files are kept by file offset, so that a new
// process finds those of its libraries ready. Nothing is ever allocated: a new entry replaces an
// old.
#pragma once

#include "unwind/code_map.h"
#include "unwind/rule_compiler.h"
#include "unwind/stack_prefetch.h"

enum { REGION_BITS = 10, RULE_SET_BITS = 13, RULE_WAYS = 2, ROW_BITS = 8 };

struct rule_key {
	uint64_t owner; // A table's address, or for generated code its map's version, made odd.
	uint64_t place; // Twice the file offset or address, plus one for a return address.
};

struct cached_region {
	uint64_t version;
	struct code_region region;
};

struct cached_rule {
	struct rule_key key;
	struct rule rule;
};

struct cached_row {
	struct rule_key key;
	struct cfi_row row;
};

struct unwinder {
	struct cached_rule rules[1 << RULE_SET_BITS][RULE_WAYS]; // The newest comes first.
	struct cached_region regions[1 << REGION_BITS];
	struct cached_row rows[1 << ROW_BITS];
	struct prefetch_hints hints;
};

// The code address of the frame that is being unwound.
struct frame_site {
	const struct architecture *arch;
	const struct code_map *map;
	struct code_region region;
	uint64_t address;
	bool is_return;
};

static inline size_t cache_slot(uint64_t a, uint64_t b, unsigned bits)
{
	return (a + b) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}

static inline struct rule_key site_key(const struct frame_site *site)
{
	const struct code_region *region = &site->region;
	if (!region->table)
		return (struct rule_key){ site->map->version << 1 | 1,
					  site->address << 1 | site->is_return };
	uint64_t file_offset = site->address - region->start + region->file_offset;
	return (struct rule_key){ (uintptr_t)region->table, file_offset << 1 | site->is_return };
}

static inline bool rule_key_equal(struct rule_key a, struct rule_key b)
{
	return a.owner == b.owner && a.place == b.place;
}

static inline bool region_holds(const struct code_region *region, uint64_t address)
{
	return address - region->start < region->end - region->start;
}

// For cache_find_rule alone.
bool cache_find_region(struct unwinder *cache, struct frame_site *site);
const struct rule *cache_add_rule(struct unwinder *cache, const struct frame_site *site);

// The rule of a site that is in its region, if that is cached; or NULL.
static inline const struct rule *cache_peek_rule(const struct unwinder *cache,
						 const struct frame_site *site)
{
	struct rule_key key = site_key(site);
	const struct cached_rule *set =
		cache->rules[cache_slot(key.owner, key.place, RULE_SET_BITS)];
	for (size_t way = 0; way < RULE_WAYS; way++)
		if (rule_key_equal(set[way].key, key))
			return &set[way].rule;
	return NULL;
}

// Moves the site, and gives its rule until the next call; NULL outside executable memory.
static inline const struct rule *cache_find_rule(struct unwinder *cache, struct frame_site *site,
						 uint64_t address, bool is_return)
{
	site->address = address;
	site->is_return = is_return;
	if (!region_holds(&site->region, address - is_return) && !cache_find_region(cache, site))
		return NULL;
	const struct rule *rule = cache_peek_rule(cache, site);
	return rule ? rule : cache_add_rule(cache, site);
}

// Generated code may be replaced, so a rule that led nowhere is made anew the next time.
void cache_doubt_rule(struct unwinder *cache, const struct frame_site *site);
const struct cfi_row *cache_find_row(struct unwinder *cache,
				     const struct frame_site *site); // Or NULL.
