#include "view/browser/outline.h"

#include "base/units.h"

enum { CHILDREN_SHOWN = 8 }; // At first.
static const double HEAVY_PERCENT = 0.5; // Of the whole, or for a single row, of that row.

enum fold { FOLD_SHUT, FOLD_OPEN, FOLD_DEEP };

// The walk through one row's tree.
struct walk {
	struct outline *outline;
	const struct table_row *row;
	struct call_tree *tree;
	uint64_t heavy_period;
};

static void drop_trees(struct outline *outline)
{
	id_map_for_each(entry, &outline->trees)
		call_tree_destroy(entry->pointer);
	id_map_deinit(&outline->trees);
}

void outline_deinit(struct outline *outline)
{
	drop_trees(outline);
	table_destroy(outline->table);
	id_map_deinit(&outline->folds);
	vector_deinit(&outline->lines);
}

double outline_percent(const struct outline *outline, uint64_t period)
{
	return percent_of(period, outline->table->columns.items[0].total.period);
}

static bool tells_functions_apart(const struct table *table)
{
	return key_list_has(&table->settings.keys, KEY_SYMBOL) ||
	       key_list_has(&table->settings.keys, KEY_SRCLINE) ||
	       key_list_has(&table->settings.keys, KEY_SYMBOL_FROM);
}

const struct profile_function *outline_function(const struct outline *outline,
						const struct outline_line *line)
{
	const struct table *table = outline->table;
	if (line->kind == LINE_NODE)
		return profile_site_function(table->profile, line->node->site);
	if (line->kind == LINE_ROW && tells_functions_apart(table))
		return profile_site_function(table->profile, line->row->site);
	return NULL;
}

static uint64_t name_with(uint64_t name, const char *text)
{
	return hash_mix(name, hash_bytes(text, strlen(text)));
}

static uint64_t name_node(const struct walk *walk, uint64_t parent, const struct call_node *node)
{
	const struct profile_function *function =
		profile_site_function(walk->outline->table->profile, node->site);
	return name_with(hash_mix(parent, (uintptr_t)function->binary + function->inlined),
			 function->name);
}

static enum fold fold_of(const struct outline *outline, uint64_t name, enum fold otherwise)
{
	const struct id_entry *entry = id_map_find(&outline->folds, name);
	return entry ? (enum fold)entry->number : otherwise;
}

static void add_line(const struct walk *walk, struct outline_line line)
{
	line.row = walk->row;
	vector_push(&walk->outline->lines, line);
}

static void add_children(const struct walk *walk, const struct call_node *parent, uint64_t name,
			 uint32_t depth, bool deep);

// Once a node is open, a run of only children follows it at the same depth, as in perf.
static void add_branch(const struct walk *walk, struct call_node *node, uint64_t name,
		       uint32_t depth, bool deep)
{
	name = name_node(walk, name, node);
	bool heavy = node->total.period >= walk->heavy_period;
	enum fold fold = fold_of(walk->outline, name, deep && heavy ? FOLD_DEEP : FOLD_SHUT);
	call_tree_expand(walk->tree, node);
	add_line(walk,
		 (struct outline_line){ LINE_NODE, name, .node = node, .depth = depth,
					.foldable = node->child_count, .open = fold != FOLD_SHUT });
	if (fold == FOLD_SHUT)
		return;
	while (node->child_count == 1) {
		bool as_heavy = node->children->total.period == node->total.period;
		node = node->children;
		name = name_node(walk, name, node);
		call_tree_expand(walk->tree, node);
		add_line(walk, (struct outline_line){ LINE_NODE, name, .node = node, .depth = depth,
						      .continues = as_heavy });
	}
	add_children(walk, node, name, depth + 1, fold == FOLD_DEEP);
}

static void add_children(const struct walk *walk, const struct call_node *parent, uint64_t name,
			 uint32_t depth, bool deep)
{
	struct outline_line rest = { LINE_REST, hash_mix(name, LINE_REST), .depth = depth,
				     .foldable = true };
	bool all = parent->child_count <= CHILDREN_SHOWN + 1 ||
		   fold_of(walk->outline, rest.name, FOLD_SHUT) != FOLD_SHUT;
	for (uint32_t i = 0; i < parent->child_count; i++) {
		struct call_node *child = &parent->children[i];
		if (all || i < CHILDREN_SHOWN ||
		    (deep && child->total.period >= walk->heavy_period)) {
			add_branch(walk, child, name, depth, deep);
		} else {
			rest.rest_count++;
			rest.rest_period += child->total.period;
		}
	}
	if (rest.rest_count)
		add_line(walk, rest);
}

static struct call_tree *find_tree(const struct walk *walk, enum line_kind kind)
{
	struct outline *outline = walk->outline;
	struct id_entry *entry = id_map_put(&outline->trees, (uintptr_t)walk->row + kind);
	struct call_tree_settings settings = {
		.callers = kind == LINE_CALLERS,
		.whole_stacks = !tells_functions_apart(outline->table),
	};
	if (!entry->pointer)
		entry->pointer = call_tree_create(outline->table, walk->row, &settings);
	return entry->pointer;
}

static void add_tree(struct walk walk, enum line_kind kind, uint64_t name, bool deep)
{
	walk.tree = find_tree(&walk, kind);
	struct call_node *top = call_tree_root(walk.tree);
	if (tells_functions_apart(walk.outline->table) && top->child_count == 1) {
		top = top->children;
		call_tree_expand(walk.tree, top);
	}
	if (!top->child_count)
		return;
	name = hash_mix(name, kind);
	enum fold fold = fold_of(walk.outline, name, deep ? FOLD_DEEP : FOLD_OPEN);
	add_line(&walk,
		 (struct outline_line){ kind, name, .foldable = true, .open = fold != FOLD_SHUT });
	if (fold != FOLD_SHUT)
		add_children(&walk, top, name, 1, fold == FOLD_DEEP);
}

static void add_row(struct outline *outline, const struct table_row *row)
{
	const struct table *table = outline->table;
	uint64_t name = 0, period = row->sums->children.period;
	for (size_t i = 0; i < table->settings.keys.count; i++)
		name = name_with(name, row->cells[i].text);
	bool opened_with_all =
		outline->all_open && outline_percent(outline, period) >= HEAVY_PERCENT;
	enum fold fold = fold_of(outline, name, opened_with_all ? FOLD_DEEP : FOLD_SHUT);
	uint64_t whole = outline->all_open ? table->columns.items[0].total.period : period;
	struct walk walk = { outline, row,
			     .heavy_period = (uint64_t)((double)whole * HEAVY_PERCENT / 100) };
	bool open = outline->unfolds && fold != FOLD_SHUT;
	add_line(&walk, (struct outline_line){ LINE_ROW, name, .foldable = outline->unfolds,
					       .open = open });
	if (open) {
		add_tree(walk, LINE_CALLEES, name, fold == FOLD_DEEP);
		add_tree(walk, LINE_CALLERS, name, fold == FOLD_DEEP);
	}
}

// Rows that mix functions are searched by what they do show.
static bool is_sought(const struct outline *outline, const struct table_row *row)
{
	const struct table *table = outline->table;
	bool found = !outline->search;
	if (!found && key_list_has(&table->settings.keys, KEY_SYMBOL))
		return strcasestr(profile_site_function(table->profile, row->site)->name,
				  outline->search);
	for (size_t i = 0; !found && i < table->settings.keys.count; i++)
		found = strcasestr(row->cells[i].text, outline->search);
	return found;
}

void outline_lay_out(struct outline *outline)
{
	outline->lines.count = 0;
	vector_for_each(row, &outline->table->rows)
		if (outline_percent(outline, row->sums->children.period) >=
			    outline->percent_limit &&
		    is_sought(outline, row))
			add_row(outline, row);
}

void outline_set_table(struct outline *outline, struct table *table)
{
	drop_trees(outline);
	table_destroy(outline->table);
	outline->table = table;
	outline_lay_out(outline);
}

void outline_sort(struct outline *outline, enum table_order order)
{
	drop_trees(outline);
	table_sort(outline->table, order);
	outline_lay_out(outline);
}

void outline_toggle(struct outline *outline, const struct outline_line *line, bool deep)
{
	enum fold wanted = deep ? FOLD_DEEP : FOLD_OPEN;
	bool shuts = line->open && (!deep || fold_of(outline, line->name, FOLD_DEEP) == FOLD_DEEP);
	id_map_put(&outline->folds, line->name)->number = shuts ? FOLD_SHUT : wanted;
	outline_lay_out(outline);
}

void outline_set_all(struct outline *outline, bool open)
{
	id_map_deinit(&outline->folds);
	outline->all_open = open;
	outline_lay_out(outline);
}
