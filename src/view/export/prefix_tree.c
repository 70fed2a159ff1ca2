#include "view/export/prefix_tree.h"

enum { FEWEST_RECENT = 64, MOST_RECENT = 1 << 19 };

struct prefix_tree prefix_tree_make(const struct profile *profile, const uint32_t *site_keys)
{
	struct prefix_tree tree = { profile, site_keys };
	vector_add(&tree.nodes);
	return tree;
}

void prefix_tree_deinit(struct prefix_tree *tree)
{
	interned_deinit(&tree->nodes);
	free(tree->recent);
	vector_deinit(&tree->stacks);
}

uint32_t prefix_tree_child(struct prefix_tree *tree, uint32_t parent, uint32_t key)
{
	struct prefix_node node = { parent, key };
	return intern_child(&tree->nodes, node, parent);
}

static uint32_t add_frame(struct prefix_tree *tree, uint32_t node, uint32_t frame)
{
	const struct profile_frame *found = &tree->profile->frames.items[frame];
	for (uint32_t i = found->site_count; i--;) {
		uint32_t key = tree->site_keys[found->first_site + i];
		node = key == PREFIX_TREE_SKIP ? node : prefix_tree_child(tree, node, key);
	}
	return node;
}

// It grows with the tree, as some formats make a small tree for each thread.
static void fit_recent(struct prefix_tree *tree)
{
	if (tree->recent_count >= MIN(2 * tree->nodes.count, MOST_RECENT))
		return;
	free(tree->recent);
	tree->recent_count = MAX(2 * tree->recent_count, FEWEST_RECENT);
	tree->recent = memory_alloc(tree->recent_count, sizeof *tree->recent);
}

static struct hung_stack *recent_slot(const struct prefix_tree *tree, uint32_t stack)
{
	return &tree->recent[stack & (tree->recent_count - 1)];
}

uint32_t prefix_tree_add(struct prefix_tree *tree, uint32_t root, uint32_t stack)
{
	const struct profile_stack *stacks = tree->profile->stacks.items;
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
