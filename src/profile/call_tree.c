// Each node owns a run of cursors, one for each trail through it. Expanding it moves them one step
// on and groups them by where they arrive, so the work is in proportion to what is shown.
#include "profile/call_tree.h"

#include "profile/table_index.h"

enum { LOOK_AHEAD = 16 };

struct trail_cursor {
	uint32_t trail;
	uint32_t position; // In the table's steps.
};

struct call_tree {
	const struct table *table;
	struct call_tree_settings settings;
	struct call_node root;
	struct arena nodes;
	VECTOR(struct trail_cursor) cursors;
	// For grouping: the nodes so far, each cursor's among them, and a copy of the cursors.
	VECTOR(struct call_node) groups;
	struct id_map groups_by_site;
	u32_vector arrivals;
	VECTOR(struct trail_cursor) moved;
};

// The position just before the first step that the tree shows of a trail.
static uint32_t start_position(const struct call_tree *tree, const struct row_state *row,
			       const struct passage *passage)
{
	const struct trail *trail = &tree->table->index->trails.items[passage->trail];
	bool is_whole = tree->settings.whole_stacks && trail->own_place == row->place;
	if (tree->settings.callers)
		return (is_whole || !passage->innermost ? trail->first : passage->innermost) - 1;
	if (is_whole)
		return trail->first + trail->depth;
	return passage->outermost ? passage->outermost + 1 : trail->first;
}

struct call_tree *call_tree_create(const struct table *table, const struct table_row *row,
				   const struct call_tree_settings *settings)
{
	struct call_tree *tree = NEW(struct call_tree);
	tree->table = table;
	tree->settings = *settings;
	const struct row_state *state = &table->index->rows.items[row->id];
	vector_reserve(&tree->cursors, state->passages.count);
	vector_for_each(passage, &state->passages) {
		if (table->index->trails.items[passage->trail].column != 0)
			continue;
		struct trail_cursor cursor = { passage->trail,
					       start_position(tree, state, passage) };
		vector_push(&tree->cursors, cursor);
	}
	tree->root.total = row->sums[0].children;
	tree->root.cursor_count = tree->cursors.count;
	return tree;
}

void call_tree_destroy(struct call_tree *tree)
{
	if (!tree)
		return;
	arena_deinit(&tree->nodes);
	vector_deinit(&tree->cursors);
	vector_deinit(&tree->groups);
	id_map_deinit(&tree->groups_by_site);
	vector_deinit(&tree->arrivals);
	vector_deinit(&tree->moved);
	free(tree);
}

struct call_node *call_tree_root(struct call_tree *tree)
{
	call_tree_expand(tree, &tree->root);
	return &tree->root;
}

// The site that stands for where a cursor is, or 0 past the end of its stack.
static uint32_t site_at(const struct call_tree *tree, const struct trail_cursor *cursor)
{
	const struct table_index *index = tree->table->index;
	const struct site_class *site = &index->sites[index->steps.items[cursor->position]];
	return tree->settings.lines ? site->same_line : site->same_function;
}

// Moves a node's cursors on. Returns how many of them, from the first, are at the same site.
static uint32_t advance(struct call_tree *tree, const struct call_node *node)
{
	struct trail_cursor *cursors = &tree->cursors.items[node->first_cursor];
	uint32_t step = tree->settings.callers ? 1 : UINT32_MAX;
	for (uint32_t i = 0; i < node->cursor_count; i++)
		cursors[i].position += step;
	uint32_t site = site_at(tree, cursors), alike = 1;
	while (alike < node->cursor_count && site_at(tree, &cursors[alike]) == site)
		alike++;
	return alike;
}

static uint32_t find_group(struct call_tree *tree, uint32_t site)
{
	struct id_entry *known = id_map_put(&tree->groups_by_site, site);
	// What earlier expansions left in the map is told by its site.
	if (known->number >= tree->groups.count || tree->groups.items[known->number].site != site) {
		known->number = tree->groups.count;
		vector_add(&tree->groups)->site = site;
	}
	return known->number;
}

// Fills `groups`, and sorts the node's cursors by group.
static void group_cursors(struct call_tree *tree, const struct call_node *node)
{
	const struct trail *trails = tree->table->index->trails.items;
	struct trail_cursor *cursors = &tree->cursors.items[node->first_cursor];
	vector_reserve(&tree->arrivals, node->cursor_count);
	vector_reserve(&tree->moved, node->cursor_count);
	for (uint32_t i = 0, group = 0; i < node->cursor_count; i++) {
		// In a large profile both loads miss the cache, and the branches below hide the
		// next.
		const struct trail_cursor *ahead =
			&cursors[MIN(i + LOOK_AHEAD, node->cursor_count - 1)];
		__builtin_prefetch(&tree->table->index->steps.items[ahead->position]);
		__builtin_prefetch(&trails[ahead->trail].weight);
		uint32_t site = site_at(tree, &cursors[i]);
		if (!i || tree->groups.items[group].site != site)
			group = find_group(tree, site);
		tree->groups.items[group].cursor_count++;
		weight_add(&tree->groups.items[group].total, &trails[cursors[i].trail].weight);
		tree->arrivals.items[i] = group;
		tree->moved.items[i] = cursors[i];
	}
	uint32_t next = node->first_cursor;
	vector_for_each(group, &tree->groups) {
		group->first_cursor = next;
		next += group->cursor_count;
		group->cursor_count = 0;
	}
	for (uint32_t i = 0; i < node->cursor_count; i++) {
		struct call_node *group = &tree->groups.items[tree->arrivals.items[i]];
		tree->cursors.items[group->first_cursor + group->cursor_count++] =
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
	tree->groups.count = 0;
	if (advance(tree, node) == node->cursor_count) {
		struct call_node only = {
			.site = site_at(tree, &tree->cursors.items[node->first_cursor]),
			.total = node->total,
			.first_cursor = node->first_cursor,
			.cursor_count = node->cursor_count,
		};
		vector_push(&tree->groups, only);
	} else {
		group_cursors(tree, node);
		vector_sort(&tree->groups, compare_nodes);
	}
	node->children = arena_alloc(&tree->nodes, tree->groups.count * sizeof *node->children);
	vector_for_each(group, &tree->groups) {
		if (group->site)
			node->children[node->child_count++] = *group;
		else
			node->own = group->total;
	}
}
