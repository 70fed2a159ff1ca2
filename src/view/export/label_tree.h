// A collection's stacks as a tree of labels. A format decides what tells two calls apart, be it the
// name alone or the line too, by the label that it gives each site.
#pragma once

#include "view/export/collection.h"

// Node 0 stands above all roots. A node's parent has a lower id.
struct label_node {
	uint32_t parent, label;
};

struct hung_stack {
	uint32_t root, stack, node;
};

struct label_tree {
	const struct collection *collection;
	const uint32_t *site_labels; // NULL: a site's id is its label.
	INTERNED(struct label_node) nodes;
	// A cache by stack, to spare the walk to the root. Its count is a power of two.
	struct hung_stack *recent;
	size_t recent_count;
	u32_vector stacks, sites; // Scratch.
};

struct label_tree label_tree_make(const struct collection *collection, const uint32_t *site_labels);
void label_tree_deinit(struct label_tree *tree); // Usable as a guard.

// Each of these returns a node, which is added if it is new.
uint32_t label_tree_child(struct label_tree *tree, uint32_t parent, uint32_t label);
// Hangs a stack, with its inlined calls, under the node `root`. Stack 0 gives `root` itself.
uint32_t label_tree_add(struct label_tree *tree, uint32_t root, uint32_t stack);
