// The code that is mapped in one process, or in one kernel, at one moment.
//
// A space with more than one holder never changes: whoever adds a mapping gets a copy. So a forked
// child shares its parent's space for free, and a worker can unwind a sample in the space of its
// time while the machine moves on. Only the pipeline's thread holds and drops spaces.
#pragma once

#include "model/mapping_tree.h"
#include "model/sample.h"

enum { MAX_MAPPINGS = 1 << 18 }; // Four times the kernel's default limit for a process.

struct address_space {
	size_t holders;
	uint64_t version; // No two spaces of a machine that differ have the same.
	struct mapping_tree *mappings;
	// A kernel's own image. It is kept apart because its recorded range may cover the modules.
	struct mapping image;
	struct binary *program; // A process's executable: the first file that it mapped.
	bool has_generated_code; // Now, or earlier.
};

struct address_space *address_space_hold(struct address_space *space); // Accepts NULL.
void address_space_drop(struct address_space *space); // Accepts NULL.

// Makes *space, which may be NULL, safe to change, and gives it a new version.
struct address_space *address_space_edit(struct address_space **space, uint64_t version);

// These accept a NULL space, which is empty.
const struct mapping *address_space_find(const struct address_space *space, uint64_t address);
bool address_space_overlaps(const struct address_space *space, uint64_t start, uint64_t end);
struct frame address_space_place(const struct address_space *space, uint64_t address,
				 uint8_t cpumode, bool is_return);

struct cached_mapping {
	uint64_t version; // Of the space; the mapping lives as long as that does.
	const struct mapping *mapping;
};

// Remembers look-ups in the spaces of one machine. It serves one thread. A zeroed one is empty.
struct mapping_cache {
	struct cached_mapping by_region[256];
	struct cached_mapping *by_address; // For spaces with many small mappings, such as a JIT's.
};

// As address_space_find.
const struct mapping *mapping_cache_find(struct mapping_cache *cache,
					 const struct address_space *space, uint64_t address);
void mapping_cache_deinit(struct mapping_cache *cache);
