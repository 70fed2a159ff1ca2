// The callers or the callees of one row of a table. Only the nodes that are looked at are built.
#pragma once

#include "analysis/table/table.h"

struct call_tree_settings {
	bool callers; // Children are a node's callers, and not its callees.
	// Otherwise the tree starts at the row's function, and the root has that one child. With
	// this, the row's own samples bring their whole stacks, as in perf's report: callees then
	// start from the stack's root, and callers from the innermost inlined function.
	bool whole_stacks;
	bool lines; // Tell apart the lines of a function.
};

struct call_weight {
	uint64_t count, period;
};

struct call_node {
	uint32_t site; // The first that fell in the node; 0 in the root.
	struct call_weight total;
	// Set by call_tree_expand.
	struct call_weight own; // Of the stacks that end here.
	struct call_node *children; // Heaviest first. They never move.
	uint32_t child_count;
	bool expanded;
	uint32_t depth, first_cursor, cursor_count; // Private.
};

struct call_tree;

// The table must have been made with `trees`, and must outlive the tree. Weights are those of its
// first column.
struct call_tree *call_tree_create(const struct table *table, const struct table_row *row,
				   const struct call_tree_settings *settings);
void call_tree_destroy(struct call_tree *tree);
DEFINE_RELEASE(call_tree)

struct call_node *call_tree_root(struct call_tree *tree); // Expanded.
void call_tree_expand(struct call_tree *tree, struct call_node *node); // Again does nothing.
