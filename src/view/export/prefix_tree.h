// A profile's stacks as a prefix tree. A format decides what tells two calls apart, be it the
// name alone or the line too, by the key that it gives each site.
#pragma once

#include "profile/profile.h"

#define PREFIX_TREE_SKIP UINT32_MAX // The key of a site that is to be left out.

// Node 0 stands above all roots. A node's parent has a lower id.
struct prefix_node {
	uint32_t parent, key;
};

struct hung_stack {
	uint32_t root, stack, node;
};

struct prefix_tree {
	const struct profile *profile;
	const uint32_t *site_keys;
	INTERNED(struct prefix_node) nodes;
	// A cache by stack, to spare the walk to the root. Its count is a power of two.
	struct hung_stack *recent;
	size_t recent_count;
	u32_vector stacks; // Scratch.
};

struct prefix_tree prefix_tree_make(const struct profile *profile, const uint32_t *site_keys);
void prefix_tree_deinit(struct prefix_tree *tree); // Usable as a guard.

// Each of these returns a node, which is added if it is new.
uint32_t prefix_tree_child(struct prefix_tree *tree, uint32_t parent, uint32_t key);
// Hangs a stack, with its inlined calls, under the node `root`. Stack 0 gives `root` itself.
uint32_t prefix_tree_add(struct prefix_tree *tree, uint32_t root, uint32_t stack);
