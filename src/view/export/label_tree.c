#include "view/export/label_tree.h"

struct label_tree label_tree_make(const struct collection *collection, const uint32_t *site_labels)
{
	struct label_tree tree = { collection, site_labels };
	vector_add(&tree.nodes);
	return tree;
}

void label_tree_deinit(struct label_tree *tree)
{
	interned_deinit(&tree->nodes);
	id_map_deinit(&tree->known);
	vector_deinit(&tree->stacks);
	vector_deinit(&tree->sites);
}

uint32_t label_tree_child(struct label_tree *tree, uint32_t parent, uint32_t label)
{
	struct label_node node = { parent, label };
	return intern(&tree->nodes, node);
}

static uint32_t add_frame(struct label_tree *tree, uint32_t node, uint32_t frame)
{
	const struct collection *collection = tree->collection;
	for (uint32_t site = collection->frames.items[frame].site; site;
	     site = collection->sites.items[site].inlined_into)
		vector_push(&tree->sites, site);
	while (tree->sites.count) {
		uint32_t site = tree->sites.items[--tree->sites.count];
		node = label_tree_child(tree, node,
					tree->site_labels ? tree->site_labels[site] : site);
	}
	return node;
}

uint32_t label_tree_add(struct label_tree *tree, uint32_t root, uint32_t stack)
{
	const struct profile_stack *stacks = tree->collection->stacks.items;
	uint64_t root_key = (uint64_t)root << 32;
	const struct id_entry *known = NULL;
	for (; stack && !(known = id_map_find(&tree->known, root_key | stack));
	     stack = stacks[stack].caller)
		vector_push(&tree->stacks, stack);
	uint32_t node = known ? known->number : root;
	while (tree->stacks.count) {
		stack = tree->stacks.items[--tree->stacks.count];
		node = add_frame(tree, node, stacks[stack].frame);
		id_map_put(&tree->known, root_key | stack)->number = node;
	}
	return node;
}
