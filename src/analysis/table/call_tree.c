// Each node owns a run of cursors, one for each stack group through it. Expanding it splits them by
// their next site, so the work is in proportion to what is shown.
//
// The groups through a row lie scattered over a table that may be far larger than the cache. So a
// cursor carries its group's weight and the next few sites, and most levels read only the cursors.
#include "analysis/table/call_tree.h"

#include "analysis/table/table_index.h"

enum { WINDOW = 3, LOOK_AHEAD = 16 };

struct stack_cursor {
	struct call_weight weight;
	uint32_t sites[WINDOW]; // By depth, modulo WINDOW. 0 from the end of the stack on.
	uint32_t position; // In the table's steps, of what follows those sites.
};

struct call_tree {
	const struct table_index *index;
	struct call_tree_settings settings;
	struct call_node root;
	struct arena nodes;
	VECTOR(struct stack_cursor) cursors;
	// For splitting: the children so far, and a copy of the cursors.
	VECTOR(struct call_node) branches;
	struct id_map branches_by_site;
	VECTOR(struct stack_cursor) moved;
	u32_vector arrivals; // The branch of each.
};

// The first step that the tree shows of a group, or the 0 beside it if there is none.
static uint32_t start_position(const struct call_tree *tree, const struct row_state *row,
			       const struct occurrence *occurrence)
{
	const struct stack_group *group = &tree->index->groups.items[occurrence->group];
	bool is_whole = tree->settings.whole_stacks && group->own_place == row->place;
	if (tree->settings.callers)
		return is_whole || !occurrence->innermost ? group->first : occurrence->innermost;
	if (is_whole)
		return group->first + group->depth - 1;
	return occurrence->outermost ? occurrence->outermost : group->first - 1;
}

struct call_tree *call_tree_create(const struct table *table, const struct table_row *row,
				   const struct call_tree_settings *settings)
{
	struct call_tree *tree = NEW(struct call_tree);
	tree->index = table->index;
	tree->settings = *settings;
	const struct row_state *state = &table->index->rows.items[row->id];
	const struct stack_group *groups = table->index->groups.items;
	const struct occurrence *occurrences = state->occurrences.items;
	size_t count = state->occurrences.count;
	vector_reserve(&tree->cursors, count);
	for (size_t i = 0; i < count; i++) {
		__builtin_prefetch(&groups[occurrences[MIN(i + LOOK_AHEAD, count - 1)].group]);
		const struct stack_group *group = &groups[occurrences[i].group];
		if (group->column == 0)
			tree->cursors.items[tree->cursors.count++] = (struct stack_cursor){
				.weight = { group->weight.count,
					    table_weigh(table, &group->weight) },
				.position = start_position(tree, state, &occurrences[i]),
			};
	}
	tree->root.total = (struct call_weight){ row->sums->children.count,
						 table_weigh(table, &row->sums->children) };
	tree->root.cursor_count = tree->cursors.count;
	return tree;
}

void call_tree_destroy(struct call_tree *tree)
{
	if (!tree)
		return;
	arena_deinit(&tree->nodes);
	vector_deinit(&tree->cursors);
	vector_deinit(&tree->branches);
	id_map_deinit(&tree->branches_by_site);
	vector_deinit(&tree->moved);
	vector_deinit(&tree->arrivals);
	free(tree);
}

struct call_node *call_tree_root(struct call_tree *tree)
{
	call_tree_expand(tree, &tree->root);
	return &tree->root;
}

static void read_next_sites(const struct call_tree *tree, struct stack_cursor *cursors,
			    uint32_t count)
{
	const uint32_t *steps = tree->index->steps.items;
	uint32_t direction = tree->settings.callers ? 1 : UINT32_MAX;
	for (uint32_t i = 0; i < count; i++) {
		__builtin_prefetch(&steps[cursors[MIN(i + LOOK_AHEAD, count - 1)].position]);
		uint32_t position = cursors[i].position;
		for (size_t slot = 0; slot < WINDOW; slot++) {
			const struct site_class *site = &tree->index->sites[steps[position]];
			cursors[i].sites[slot] =
				tree->settings.lines ? site->same_line : site->same_function;
			position += steps[position] ? direction : 0;
		}
		cursors[i].position = position;
	}
}

static bool stay_together(const struct stack_cursor *cursors, uint32_t count, size_t slot)
{
	for (uint32_t i = 1; i < count; i++)
		if (cursors[i].sites[slot] != cursors->sites[slot])
			return false;
	return true;
}

static uint32_t find_branch(struct call_tree *tree, uint32_t site)
{
	struct id_entry *known = id_map_put(&tree->branches_by_site, site);
	// What earlier expansions left in the map is told by its site.
	if (known->number >= tree->branches.count ||
	    tree->branches.items[known->number].site != site) {
		known->number = tree->branches.count;
		vector_add(&tree->branches)->site = site;
	}
	return known->number;
}

// Fills `branches`, and sorts the node's cursors by branch.
static void split_cursors(struct call_tree *tree, const struct call_node *node, size_t slot)
{
	const struct stack_cursor *cursors = &tree->cursors.items[node->first_cursor];
	vector_reserve(&tree->arrivals, node->cursor_count);
	vector_reserve(&tree->moved, node->cursor_count);
	for (uint32_t i = 0; i < node->cursor_count; i++) {
		tree->arrivals.items[i] = find_branch(tree, cursors[i].sites[slot]);
		tree->moved.items[i] = cursors[i];
		struct call_node *branch = &tree->branches.items[tree->arrivals.items[i]];
		branch->cursor_count++;
		branch->total.count += cursors[i].weight.count;
		branch->total.period += cursors[i].weight.period;
	}
	uint32_t next = node->first_cursor;
	vector_for_each(branch, &tree->branches) {
		branch->first_cursor = next;
		next += branch->cursor_count;
		branch->cursor_count = 0;
	}
	for (uint32_t i = 0; i < node->cursor_count; i++) {
		struct call_node *branch = &tree->branches.items[tree->arrivals.items[i]];
		tree->cursors.items[branch->first_cursor + branch->cursor_count++] =
			tree->moved.items[i];
	}
}

static int compare_nodes(const void *left, const void *right)
{
	const struct call_node *a = left, *b = right;
	int order = COMPARE(b->total.period, a->total.period);
	return order ? order : COMPARE(a->site, b->site);
}

void call_tree_expand(struct call_tree *tree, struct call_node *node)
{
	if (node->expanded || !node->cursor_count)
		return;
	node->expanded = true;
	struct stack_cursor *cursors = &tree->cursors.items[node->first_cursor];
	size_t slot = node->depth % WINDOW;
	if (slot == 0)
		read_next_sites(tree, cursors, node->cursor_count);
	tree->branches.count = 0;
	if (stay_together(cursors, node->cursor_count, slot)) {
		struct call_node only = {
			.site = cursors->sites[slot],
			.total = node->total,
			.first_cursor = node->first_cursor,
			.cursor_count = node->cursor_count,
		};
		vector_push(&tree->branches, only);
	} else {
		split_cursors(tree, node, slot);
		vector_sort(&tree->branches, compare_nodes);
	}
	node->children = arena_alloc(&tree->nodes, tree->branches.count * sizeof *node->children);
	vector_for_each(branch, &tree->branches) {
		branch->depth = node->depth + 1;
		if (branch->site)
			node->children[node->child_count++] = *branch;
		else
			node->own = branch->total;
	}
}
