// Each node owns a run of cursors, one for each trail through it. Expanding it groups them by their
// next site, so the work is in proportion to what is shown.
//
// The trails through a row lie scattered over a table that may be far larger than the cache. So a
// cursor carries its trail's weight and the next few sites, and most levels read only the cursors.
#include "analysis/table/call_tree.h"

#include "analysis/table/table_index.h"

enum { WINDOW = 3, LOOK_AHEAD = 16 };

struct trail_cursor {
	struct call_weight weight;
	uint32_t sites[WINDOW]; // By depth, modulo WINDOW. 0 from the end of the stack on.
	uint32_t position; // In the table's steps, of what follows those sites.
};

struct call_tree {
	const struct table_index *index;
	struct call_tree_settings settings;
	struct call_node root;
	struct arena nodes;
	VECTOR(struct trail_cursor) cursors;
	// For grouping: the nodes so far, and a copy of the cursors.
	VECTOR(struct call_node) groups;
	struct id_map groups_by_site;
	VECTOR(struct trail_cursor) moved;
	u32_vector arrivals; // The group of each.
};

// The first step that the tree shows of a trail, or the 0 beside it if there is none.
static uint32_t start_position(const struct call_tree *tree, const struct row_state *row,
			       const struct passage *passage)
{
	const struct trail *trail = &tree->index->trails.items[passage->trail];
	bool is_whole = tree->settings.whole_stacks && trail->own_place == row->place;
	if (tree->settings.callers)
		return is_whole || !passage->innermost ? trail->first : passage->innermost;
	if (is_whole)
		return trail->first + trail->depth - 1;
	return passage->outermost ? passage->outermost : trail->first - 1;
}

struct call_tree *call_tree_create(const struct table *table, const struct table_row *row,
				   const struct call_tree_settings *settings)
{
	struct call_tree *tree = NEW(struct call_tree);
	tree->index = table->index;
	tree->settings = *settings;
	const struct row_state *state = &table->index->rows.items[row->id];
	const struct trail *trails = table->index->trails.items;
	const struct passage *passages = state->passages.items;
	size_t count = state->passages.count;
	vector_reserve(&tree->cursors, count);
	for (size_t i = 0; i < count; i++) {
		__builtin_prefetch(&trails[passages[MIN(i + LOOK_AHEAD, count - 1)].trail]);
		const struct trail *trail = &trails[passages[i].trail];
		if (trail->column == 0)
			tree->cursors.items[tree->cursors.count++] = (struct trail_cursor){
				.weight = { trail->weight.count, trail->weight.period },
				.position = start_position(tree, state, &passages[i]),
			};
	}
	tree->root.total =
		(struct call_weight){ row->sums->children.count, row->sums->children.period };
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
	vector_deinit(&tree->moved);
	vector_deinit(&tree->arrivals);
	free(tree);
}

struct call_node *call_tree_root(struct call_tree *tree)
{
	call_tree_expand(tree, &tree->root);
	return &tree->root;
}

static void read_next_sites(const struct call_tree *tree, struct trail_cursor *cursors,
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

static bool stay_together(const struct trail_cursor *cursors, uint32_t count, size_t slot)
{
	for (uint32_t i = 1; i < count; i++)
		if (cursors[i].sites[slot] != cursors->sites[slot])
			return false;
	return true;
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
static void group_cursors(struct call_tree *tree, const struct call_node *node, size_t slot)
{
	const struct trail_cursor *cursors = &tree->cursors.items[node->first_cursor];
	vector_reserve(&tree->arrivals, node->cursor_count);
	vector_reserve(&tree->moved, node->cursor_count);
	for (uint32_t i = 0; i < node->cursor_count; i++) {
		tree->arrivals.items[i] = find_group(tree, cursors[i].sites[slot]);
		tree->moved.items[i] = cursors[i];
		struct call_node *group = &tree->groups.items[tree->arrivals.items[i]];
		group->cursor_count++;
		group->total.count += cursors[i].weight.count;
		group->total.period += cursors[i].weight.period;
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
	struct trail_cursor *cursors = &tree->cursors.items[node->first_cursor];
	size_t slot = node->depth % WINDOW;
	if (slot == 0)
		read_next_sites(tree, cursors, node->cursor_count);
	tree->groups.count = 0;
	if (stay_together(cursors, node->cursor_count, slot)) {
		struct call_node only = {
			.site = cursors->sites[slot],
			.total = node->total,
			.first_cursor = node->first_cursor,
			.cursor_count = node->cursor_count,
		};
		vector_push(&tree->groups, only);
	} else {
		group_cursors(tree, node, slot);
		vector_sort(&tree->groups, compare_nodes);
	}
	node->children = arena_alloc(&tree->nodes, tree->groups.count * sizeof *node->children);
	vector_for_each(group, &tree->groups) {
		group->depth = node->depth + 1;
		if (group->site)
			node->children[node->child_count++] = *group;
		else
			node->own = group->total;
	}
}
