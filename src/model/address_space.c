#include "model/address_space.h"

#include "base/containers/hash_index.h"

enum { MANY_MAPPINGS = 256, ADDRESS_SLOTS = 1 << 16, REGION_BITS = 20 };

struct address_space *address_space_hold(struct address_space *space)
{
	if (space)
		space->holders++;
	return space;
}

void address_space_drop(struct address_space *space)
{
	if (!space || --space->holders)
		return;
	mapping_tree_drop(space->mappings);
	free(space);
}

struct address_space *address_space_edit(struct address_space **space, uint64_t version)
{
	struct address_space *shared = *space;
	if (!shared || shared->holders > 1) {
		struct address_space *own = NEW(struct address_space);
		if (shared) {
			*own = *shared;
			mapping_tree_hold(own->mappings);
			shared->holders--;
		}
		own->holders = 1;
		*space = own;
	}
	(*space)->version = version;
	return *space;
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
	if (!space)
		return NULL;
	const struct mapping *mapping = mapping_tree_find(space->mappings, address);
	return !mapping && mapping_holds(&space->image, address) ? &space->image : mapping;
}

static struct cached_mapping *find_slot(struct mapping_cache *cache,
					const struct address_space *space, uint64_t address)
{
	if (mapping_tree_count(space->mappings) < MANY_MAPPINGS)
		return &cache->by_region[hash_mix(space->version, address >> REGION_BITS) %
					 ARRAY_SIZE(cache->by_region)];
	if (!cache->by_address)
		cache->by_address = memory_alloc(ADDRESS_SLOTS, sizeof *cache->by_address);
	return &cache->by_address[hash_mix(0, address) % ADDRESS_SLOTS];
}

const struct mapping *mapping_cache_find(struct mapping_cache *cache,
					 const struct address_space *space, uint64_t address)
{
	if (!space)
		return NULL;
	struct cached_mapping *slot = find_slot(cache, space, address);
	if (slot->version == space->version && slot->mapping &&
	    mapping_holds(slot->mapping, address))
		return slot->mapping;
	const struct mapping *mapping = address_space_find(space, address);
	if (mapping != &space->image)
		*slot = (struct cached_mapping){ space->version, mapping };
	return mapping;
}

void mapping_cache_deinit(struct mapping_cache *cache)
{
	free(TAKE(cache->by_address));
}

bool address_space_overlaps(const struct address_space *space, uint64_t start, uint64_t end)
{
	const struct mapping *next = space ? mapping_tree_next(space->mappings, start) : NULL;
	return next && next->start < end;
}

struct frame address_space_place(const struct address_space *space, uint64_t address,
				 uint8_t cpumode, bool is_return)
{
	struct frame frame = {
		.address = address, .offset = address, .cpumode = cpumode, .is_return = is_return
	};
	const struct mapping *mapping = address_space_find(space, address - is_return);
	if (mapping) {
		frame.binary = mapping->binary;
		frame.offset = mapping_offset(mapping, address);
	} else if (space && space->image.binary &&
		   binary_find_symbol(space->image.binary, address - is_return)) {
		frame.binary = space->image.binary; // Kernel code that no record announced.
	}
	return frame;
}

struct frame sample_locate(const struct sample *sample, uint64_t address)
{
	uint8_t cpumode = sample->leaf.cpumode;
	bool in_guest =
		cpumode == PERF_RECORD_MISC_GUEST_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_USER;
	if (address_space_find(sample->user_space, address) ||
	    !(address >> 63 || address_space_find(sample->kernel_space, address)))
		return address_space_place(
			sample->user_space, address,
			in_guest ? PERF_RECORD_MISC_GUEST_USER : PERF_RECORD_MISC_USER, false);
	return address_space_place(
		sample->kernel_space, address,
		in_guest ? PERF_RECORD_MISC_GUEST_KERNEL : PERF_RECORD_MISC_KERNEL, false);
}
