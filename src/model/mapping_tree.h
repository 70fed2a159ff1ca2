// A set of disjoint mappings, as a balanced tree whose nodes never change. A changed set shares all
// but one path with the set it came from, so keeping both costs the logarithm of their size.
//
// A tree holds the binaries of its mappings.
// NULL is the empty tree. Any thread may read a tree; one thread holds, changes and drops them all.
#pragma once

#include "base/memory.h"

struct binary;

struct mapping {
	uint64_t start, end;
	uint64_t offset; // Of `start` in the binary.
	struct binary *binary;
};

static inline bool mapping_holds(const struct mapping *mapping, uint64_t address)
{
	return address >= mapping->start && address < mapping->end;
}

static inline uint64_t mapping_offset(const struct mapping *mapping, uint64_t address)
{
	return address - mapping->start + mapping->offset;
}

struct mapping_tree;

struct mapping_tree *mapping_tree_hold(struct mapping_tree *tree);
void mapping_tree_drop(struct mapping_tree *tree);
size_t mapping_tree_count(const struct mapping_tree *tree);

// Gives up the hold on `tree`, for one on a tree in which the mapping replaces whatever lay in its
// range. Without a binary, the range is left empty.
struct mapping_tree *mapping_tree_map(struct mapping_tree *tree, struct mapping mapping);

// The mapping that holds the address, or else the first one above it, or NULL.
const struct mapping *mapping_tree_next(const struct mapping_tree *tree, uint64_t address);
// The last mapping that ends at or below the address, or NULL.
const struct mapping *mapping_tree_previous(const struct mapping_tree *tree, uint64_t address);
const struct mapping *mapping_tree_find(const struct mapping_tree *tree, uint64_t address);

#define mapping_tree_for_each(mapping_, tree)                                       \
	for (const struct mapping *mapping_ = mapping_tree_next(tree, 0); mapping_; \
	     mapping_ = mapping_tree_next(tree, mapping_->end))
