// An AVL tree, with every change made of cuts and joins. Each function that returns a tree takes
// over the caller's hold on the trees that it is given.
#include "model/mapping_tree.h"

#include "binary/binary.h"

enum side { LOWER, HIGHER };

struct mapping_tree {
	struct mapping mapping;
	struct mapping_tree *children[2]; // By side.
	size_t holders;
	uint32_t count, height;
};

struct mapping_tree *mapping_tree_hold(struct mapping_tree *tree)
{
	if (tree)
		tree->holders++;
	return tree;
}

void mapping_tree_drop(struct mapping_tree *tree)
{
	if (!tree || --tree->holders)
		return;
	mapping_tree_drop(tree->children[LOWER]);
	mapping_tree_drop(tree->children[HIGHER]);
	binary_drop(tree->mapping.binary);
	free(tree);
}

size_t mapping_tree_count(const struct mapping_tree *tree)
{
	return tree ? tree->count : 0;
}

const struct mapping *mapping_tree_next(const struct mapping_tree *tree, uint64_t address)
{
	const struct mapping *next = NULL;
	while (tree) {
		bool is_passed = tree->mapping.end <= address;
		next = is_passed ? next : &tree->mapping;
		tree = tree->children[is_passed ? HIGHER : LOWER];
	}
	return next;
}

const struct mapping *mapping_tree_previous(const struct mapping_tree *tree, uint64_t address)
{
	const struct mapping *previous = NULL;
	while (tree) {
		bool is_passed = tree->mapping.end <= address;
		previous = is_passed ? &tree->mapping : previous;
		tree = tree->children[is_passed ? HIGHER : LOWER];
	}
	return previous;
}

const struct mapping *mapping_tree_find(const struct mapping_tree *tree, uint64_t address)
{
	const struct mapping *next = mapping_tree_next(tree, address);
	return next && next->start <= address ? next : NULL;
}

static uint32_t height(const struct mapping_tree *tree)
{
	return tree ? tree->height : 0;
}

// The top of a tree as seen from one side, so that mirror cases are written once.
struct parts {
	struct mapping_tree *near;
	struct mapping mapping;
	struct mapping_tree *far;
};

static struct parts take_apart(enum side side, struct mapping_tree *tree)
{
	struct parts parts = { mapping_tree_hold(tree->children[side]), tree->mapping,
			       mapping_tree_hold(tree->children[!side]) };
	mapping_tree_drop(tree);
	return parts;
}

static struct mapping_tree *put_together(enum side side, struct mapping_tree *near,
					 struct mapping mapping, struct mapping_tree *far)
{
	struct mapping_tree *tree = NEW(struct mapping_tree);
	tree->mapping = mapping;
	binary_hold(mapping.binary);
	tree->children[side] = near;
	tree->children[!side] = far;
	tree->holders = 1;
	tree->count = mapping_tree_count(near) + 1 + mapping_tree_count(far);
	tree->height = MAX(height(near), height(far)) + 1;
	return tree;
}

// As put_together, where `far` may be two higher than `near`.
static struct mapping_tree *rotate_together(enum side side, struct mapping_tree *near,
					    struct mapping mapping, struct mapping_tree *far)
{
	if (height(far) <= height(near) + 1)
		return put_together(side, near, mapping, far);
	struct parts top = take_apart(side, far);
	if (height(top.near) <= height(top.far))
		return put_together(side, put_together(side, near, mapping, top.near), top.mapping,
				    top.far);
	struct parts inner = take_apart(side, top.near);
	return put_together(side, put_together(side, near, mapping, inner.near), inner.mapping,
			    put_together(side, inner.far, top.mapping, top.far));
}

// As put_together, for trees of any heights.
static struct mapping_tree *join(enum side side, struct mapping_tree *near, struct mapping mapping,
				 struct mapping_tree *far)
{
	if (height(far) > height(near) + 1)
		return join(!side, far, mapping, near);
	if (height(near) <= height(far) + 1)
		return put_together(side, near, mapping, far);
	struct parts top = take_apart(side, near);
	return rotate_together(side, top.near, top.mapping, join(side, top.far, mapping, far));
}

// Keeps what lies on one side of an address, which is inside no mapping.
static struct mapping_tree *cut(enum side side, struct mapping_tree *tree, uint64_t address)
{
	if (!tree)
		return NULL;
	struct parts top = take_apart(side, tree);
	if (side == (top.mapping.start < address ? LOWER : HIGHER))
		return join(side, top.near, top.mapping, cut(side, top.far, address));
	mapping_tree_drop(top.far);
	return cut(side, top.near, address);
}

static bool is_empty(struct mapping mapping)
{
	return !mapping.binary || mapping.start >= mapping.end;
}

static bool continues(struct mapping first, struct mapping second)
{
	return first.binary == second.binary &&
	       mapping_offset(&first, second.start) == second.offset;
}

// Joins two trees around a mapping, which may be empty.
static struct mapping_tree *surround(struct mapping_tree *lower, struct mapping mapping,
				     struct mapping_tree *higher)
{
	if (!is_empty(mapping))
		return join(LOWER, lower, mapping, higher);
	if (!lower || !higher)
		return lower ? lower : higher;
	struct mapping first = *mapping_tree_next(higher, 0);
	return join(LOWER, lower, first, cut(HIGHER, higher, first.end));
}

// The mapping that holds the address, or an empty one at `edge`.
static struct mapping neighbour(const struct mapping_tree *tree, uint64_t address, uint64_t edge)
{
	const struct mapping *found = mapping_tree_find(tree, address);
	return found ? *found : (struct mapping){ .start = edge, .end = edge };
}

struct mapping_tree *mapping_tree_map(struct mapping_tree *tree, struct mapping mapping)
{
	if (mapping.start >= mapping.end)
		return tree;
	struct mapping before = neighbour(tree, mapping.start - 1, mapping.start);
	struct mapping after = neighbour(tree, mapping.end, mapping.end);
	struct mapping_tree *lower = cut(LOWER, mapping_tree_hold(tree), before.start);
	struct mapping_tree *higher = cut(HIGHER, tree, after.end);

	before.end = mapping.start;
	after.offset = mapping_offset(&after, mapping.end);
	after.start = mapping.end;
	// A JIT maps its code in many small steps, which become one mapping here.
	if (continues(before, mapping)) {
		mapping.start = before.start;
		mapping.offset = before.offset;
	} else {
		lower = surround(lower, before, NULL);
	}
	if (continues(mapping, after))
		mapping.end = after.end;
	else
		higher = surround(NULL, after, higher);
	return surround(lower, mapping, higher);
}
