#include "unwind/cache.h"

#include "unwind/architecture.h"

// How much generated code is read around an address.
enum { BYTES_BEFORE = 1024, BYTES_AFTER = 7168, REGION_GRAIN_BITS = 16 };

bool cache_find_region(struct unwinder *cache, struct frame_site *site)
{
	uint64_t address = site->address - site->is_return, version = site->map->version;
	struct cached_region *cached = &cache->regions[cache_slot(
		version << 32, address >> REGION_GRAIN_BITS, REGION_BITS)];
	if (cached->version != version || !region_holds(&cached->region, address)) {
		struct code_region region = { 0 };
		if (!site->map->find(site->map, address, &region))
			return false;
		if (region.table && unwind_table_image(region.table)->arch != site->arch->arch) {
			region.table = NULL;
			region.file_missing = true;
		}
		*cached = (struct cached_region){ version, region };
	}
	site->region = cached->region;
	return true;
}

static struct rule read_generated_rule(const struct frame_site *site)
{
	uint8_t bytes[BYTES_BEFORE + BYTES_AFTER];
	size_t before = MIN(site->address - site->region.start, BYTES_BEFORE);
	size_t after = MIN(site->region.end - site->address, BYTES_AFTER);
	struct unwind_bytes code = { bytes, before + after, site->address - before };
	if (!site->map->read || !site->map->read(site->map, code.elf_vaddr, bytes, code.size))
		return (struct rule){ .kind = RULE_FRAME_POINTER };
	return rule_for_generated(site->arch, &code, site->address, site->is_return);
}

const struct rule *cache_add_rule(struct unwinder *cache, const struct frame_site *site)
{
	struct rule_key key = site_key(site);
	struct cached_rule *set = cache->rules[cache_slot(key.owner, key.place, RULE_SET_BITS)];
	memmove(set + 1, set, (RULE_WAYS - 1) * sizeof *set);
	set->key = key;
	if (site->region.table)
		set->rule = rule_for_file(site->arch, site->region.table, key.place >> 1,
					  site->is_return);
	else if (site->region.file_missing)
		set->rule = (struct rule){ .kind = RULE_NO_BINARY };
	else
		set->rule = read_generated_rule(site);
	return &set->rule;
}

void cache_doubt_rule(struct unwinder *cache, const struct frame_site *site)
{
	if (site->region.table)
		return;
	struct rule_key key = site_key(site);
	struct cached_rule *set = cache->rules[cache_slot(key.owner, key.place, RULE_SET_BITS)];
	for (size_t way = 0; way < RULE_WAYS; way++)
		if (rule_key_equal(set[way].key, key))
			set[way].key.owner = 0;
}

const struct cfi_row *cache_find_row(struct unwinder *cache, const struct frame_site *site)
{
	struct rule_key key = site_key(site);
	struct cached_row *cached = &cache->rows[cache_slot(key.owner, key.place, ROW_BITS)];
	if (rule_key_equal(cached->key, key))
		return &cached->row;
	bool found =
		rule_find_row(site->region.table, key.place >> 1, site->is_return, &cached->row);
	cached->key = found ? key : (struct rule_key){ 0 };
	return found ? &cached->row : NULL;
}
