#include "view/export/label_tree.h"

enum { FEWEST_RECENT = 64, MOST_RECENT = 1 << 19 };

struct label_tree label_tree_make(const struct collection *collection, const uint32_t *site_labels)
{
	struct label_tree tree = { collection, site_labels };
	vector_add(&tree.nodes);
	return tree;
}

void label_tree_deinit(struct label_tree *tree)
{
	interned_deinit(&tree->nodes);
	free(tree->recent);
	vector_deinit(&tree->stacks);
	vector_deinit(&tree->sites);
}

uint32_t label_tree_child(struct label_tree *tree, uint32_t parent, uint32_t label)
{
	struct label_node node = { parent, label };
	return intern_child(&tree->nodes, node, parent);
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

// It grows with the tree, as some formats make a small tree for each thread.
static void fit_recent(struct label_tree *tree)
{
	if (tree->recent_count >= MIN(2 * tree->nodes.count, MOST_RECENT))
		return;
	free(tree->recent);
	tree->recent_count = MAX(2 * tree->recent_count, FEWEST_RECENT);
	tree->recent = memory_alloc(tree->recent_count, sizeof *tree->recent);
}

static struct hung_stack *recent_slot(const struct label_tree *tree, uint32_t stack)
{
	return &tree->recent[stack & (tree->recent_count - 1)];
}

uint32_t label_tree_add(struct label_tree *tree, uint32_t root, uint32_t stack)
{
	const struct profile_stack *stacks = tree->collection->stacks.items;
	fit_recent(tree);
	uint32_t node = root;
	for (; stack; stack = stacks[stack].caller) {
		const struct hung_stack *known = recent_slot(tree, stack);
		if (known->stack == stack && known->root == root) {
			node = known->node;
			break;
		}
		vector_push(&tree->stacks, stack);
	}
	while (tree->stacks.count) {
		stack = tree->stacks.items[--tree->stacks.count];
		node = add_frame(tree, node, stacks[stack].frame);
		*recent_slot(tree, stack) = (struct hung_stack){ root, stack, node };
	}
	return node;
}
