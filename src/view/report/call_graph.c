#include "view/report/call_graph.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "view/text/terminal.h"

#define MARGIN "            "
#define LEVEL_GAP "          "

static bool parse_word(struct graph_settings *settings, const char *word)
{
	enum part { STYLE, ORDER, VALUE, LINES };
	static const struct {
		const char *name;
		enum part part;
		int value;
	} words[] = {
		{ "graph", STYLE, GRAPH_TREE },
		{ "flat", STYLE, GRAPH_FLAT },
		{ "fractal", STYLE, GRAPH_FRACTAL },
		{ "folded", STYLE, GRAPH_FOLDED },
		{ "none", STYLE, GRAPH_NONE },
		{ "caller", ORDER, GRAPH_FROM_CALLER },
		{ "callee", ORDER, GRAPH_FROM_CALLEE },
		{ "function", LINES, false },
		{ "address", LINES, true },
		{ "srcline", LINES, true },
		{ "percent", VALUE, GRAPH_PERCENT },
		{ "period", VALUE, GRAPH_PERIOD },
		{ "count", VALUE, GRAPH_COUNT },
	};
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!text_starts_with(words[i].name, word))
			continue;
		if (words[i].part == STYLE)
			settings->style = words[i].value;
		else if (words[i].part == ORDER)
			settings->order = words[i].value;
		else if (words[i].part == VALUE)
			settings->value = words[i].value;
		else
			settings->lines = words[i].value;
		return true;
	}
	return false;
}

struct error *graph_settings_parse(void *field, const char *value)
{
	struct graph_settings *settings = field;
	SCOPED(string_vector_deinit) string_vector words = { 0 };
	text_split(value, ',', &words);
	size_t numbers = 0;
	vector_for_each(word, &words) {
		if (parse_word(settings, *word))
			continue;
		SCOPED(error_release)
		struct error *err = numbers++ ? parse_u64(*word, &settings->limit) :
						parse_double(*word, &settings->threshold);
		if (err || numbers > 2 || !(settings->threshold >= 0))
			return error_hint(
				error_create(0, "'%s' is no part of a call graph's style", *word),
				"give any of graph|fractal|flat|folded|none, THRESHOLD[,LIMIT], caller|callee, function|srcline, percent|period|count");
	}
	settings->asked_for = settings->style != GRAPH_NONE;
	return NULL;
}

// A node whose children are being walked. Stacks can be too deep for recursion.
struct fork {
	struct call_node *node;
	uint32_t next, end; // Of its children.
	uint64_t whole; // What their shares refer to.
	struct call_weight rest; // What a fractal graph has yet to show of that.
	size_t mark; // The length of the prefix, or of the path, before this fork.
};

struct graph {
	struct buffer *text;
	FILE *out;
	const struct profile *profile;
	const struct graph_settings *settings;
	struct call_tree *tree;
	bool colours;
	uint64_t total, least; // Periods: of the table, and of a node that is shown.
	VECTOR(struct fork) forks;
	struct buffer prefix;
};

static void put_site(const struct graph *graph, struct buffer *out, uint32_t id)
{
	const struct profile_site *site = &graph->profile->sites.items[id];
	const struct profile_function *function = profile_site_function(graph->profile, id);
	// perf writes a bare address without its leading zeroes here.
	if (!function->named && !function->symbol && function->name[0] == '0')
		buffer_printf(out, "%#llx", strtoull(function->name, NULL, 16));
	else
		text_put_printable(out, function->name);
	if (graph->settings->lines && site->file) {
		buffer_put_u8(out, ' ');
		text_put_printable(out, text_basename(site->file));
		buffer_printf(out, ":%" PRIu32, site->line);
	}
	if (function->inlined)
		buffer_put_text(out, INLINED_MARK);
}

static void put_value(const struct graph *graph, const struct call_weight *weight, uint64_t whole)
{
	double percent = percent_of(weight->period, whole);
	if (graph->settings->value == GRAPH_PERCENT)
		put_coloured(graph->text, graph->colours ? colour_of_percent(percent) : NULL,
			     "%.2f%%", percent);
	else
		buffer_printf(graph->text, "%" PRIu64,
			      graph->settings->value == GRAPH_COUNT ? weight->count :
								      weight->period);
}

static void put_prefix(const struct graph *graph)
{
	buffer_put(graph->text, graph->prefix.bytes, graph->prefix.size);
}

static void put_site_line(const struct graph *graph, uint32_t site)
{
	put_site(graph, graph->text, site);
	buffer_put_u8(graph->text, '\n');
}

// The node's only child, if no stack ends in between.
static struct call_node *straight_on(const struct graph *graph, struct call_node *node)
{
	call_tree_expand(graph->tree, node);
	return node->child_count == 1 && !node->own.count ? node->children : NULL;
}

// Prints a line for each node up to the next fork, or for the `most` first, and returns the last.
static struct call_node *put_straight_run(const struct graph *graph, struct call_node *node,
					  uint64_t most)
{
	for (struct call_node *next; (next = straight_on(graph, node)); node = next) {
		if (!most)
			continue;
		most--;
		put_prefix(graph);
		put_site_line(graph, next->site);
		flush_text(graph->text, graph->out, false);
	}
	return node;
}

// How many of a node's children pass the threshold.
static uint32_t count_shown(const struct graph *graph, const struct call_node *node)
{
	double onward = (double)(node->total.period - node->own.period);
	double least = graph->settings->style == GRAPH_FRACTAL ?
			       onward * graph->settings->threshold / 100 :
			       (double)graph->least;
	uint32_t count = 0;
	while (count < node->child_count && (double)node->children[count].total.period >= least)
		count++;
	return count;
}

static void open_fork(struct graph *graph, struct call_node *node, struct call_weight rest)
{
	bool is_fractal = graph->settings->style == GRAPH_FRACTAL;
	struct fork fork = { .node = node,
			     .end = count_shown(graph, node),
			     .whole = is_fractal ? rest.period : graph->total,
			     .rest = is_fractal ? rest : (struct call_weight){ 0 },
			     .mark = graph->prefix.size };
	if (fork.end)
		vector_push(&graph->forks, fork);
}

static struct call_weight weight_less(struct call_weight whole, const struct call_weight *part)
{
	return (struct call_weight){ whole.count - MIN(part->count, whole.count),
				     whole.period - MIN(part->period, whole.period) };
}

static void put_branch_start(const struct graph *graph, const char *bar,
			     const struct call_weight *weight, uint64_t whole)
{
	put_prefix(graph);
	buffer_put_text(graph->text, bar);
	buffer_put_text(graph->text, "--");
	put_value(graph, weight, whole);
	buffer_put_text(graph->text, "--");
}

static void put_next_branch(struct graph *graph, struct fork *fork)
{
	struct call_node *child = &fork->node->children[fork->next++];
	fork->rest = weight_less(fork->rest, &child->total);
	const char *bar = fork->next < fork->end || fork->rest.period ? "|" : " ";
	put_prefix(graph);
	buffer_put_text(graph->text, "|" LEVEL_GAP "\n");
	put_branch_start(graph, bar, &child->total, fork->whole);
	put_site_line(graph, child->site);
	if (fork->next == graph->settings->limit)
		fork->end = fork->next;
	buffer_put_text(&graph->prefix, bar);
	buffer_put_text(&graph->prefix, LEVEL_GAP);
	struct call_node *last = put_straight_run(graph, child, UINT64_MAX);
	open_fork(graph, last, weight_less(last->total, &last->own));
}

// What all stacks start with goes without a share. Returns the node where they part.
static struct call_node *put_trunk(struct graph *graph, struct call_node *root)
{
	struct call_node *node = straight_on(graph, root);
	if (!node || !count_shown(graph, root))
		return root;
	if (graph->settings->omit_first) {
		if (!straight_on(graph, node))
			return node;
		node = node->children;
	}
	buffer_put_text(graph->text, MARGIN "|\n" MARGIN "---");
	put_site_line(graph, node->site);
	buffer_put_text(&graph->prefix, "   ");
	uint64_t limit = graph->settings->limit;
	return put_straight_run(graph, node, limit ? limit - 1 : UINT64_MAX);
}

static void put_tree(struct graph *graph, struct call_node *root)
{
	buffer_put_text(&graph->prefix, MARGIN);
	open_fork(graph, put_trunk(graph, root), root->total);
	bool has_trunk = graph->prefix.size > strlen(MARGIN);
	if (!graph->forks.count && !has_trunk)
		return;
	while (graph->forks.count && flush_text(graph->text, graph->out, false)) {
		struct fork *fork = vector_last(&graph->forks);
		graph->prefix.size = fork->mark;
		if (fork->next < fork->end) {
			put_next_branch(graph, fork);
			continue;
		}
		if (fork->rest.period) {
			put_branch_start(graph, " ", &fork->rest, fork->whole);
			buffer_put_text(graph->text, "[...]\n");
		}
		graph->forks.count--;
	}
	buffer_put_u8(graph->text, '\n');
}

// A whole stack, as its text in a pool.
struct listed_stack {
	struct call_weight weight;
	size_t start, size;
};
typedef VECTOR(struct listed_stack) listed_stack_vector;

static void list_stacks(struct graph *graph, struct call_node *root, listed_stack_vector *stacks,
			struct buffer *pool)
{
	bool is_folded = graph->settings->style == GRAPH_FOLDED;
	struct buffer *path = &graph->prefix;
	open_fork(graph, root, root->total);
	while (graph->forks.count) {
		struct fork *fork = vector_last(&graph->forks);
		if (fork->next == fork->end) {
			graph->forks.count--;
			continue;
		}
		struct call_node *node = &fork->node->children[fork->next++];
		path->size = fork->mark;
		buffer_put_text(path, !is_folded ? "\n" MARGIN "    " : path->size ? ";" : " ");
		size_t name = path->size;
		put_site(graph, path, node->site);
		for (; is_folded && name < path->size; name++)
			path->bytes[name] = path->bytes[name] == ';' ? ':' : path->bytes[name];
		call_tree_expand(graph->tree, node);
		if (node->own.period && node->own.period >= graph->least) {
			vector_push(stacks,
				    (struct listed_stack){ node->own, pool->size, path->size });
			buffer_put(pool, path->bytes, path->size);
		}
		open_fork(graph, node, node->total);
	}
}

static int compare_stacks(const void *left, const void *right)
{
	const struct listed_stack *a = left, *b = right;
	int order = COMPARE(b->weight.period, a->weight.period);
	return order ? order : COMPARE(a->start, b->start);
}

static void put_stacks(struct graph *graph, struct call_node *root)
{
	bool is_flat = graph->settings->style == GRAPH_FLAT;
	SCOPED(vector_release) listed_stack_vector stacks = { 0 };
	SCOPED(buffer_deinit) struct buffer pool = { 0 };
	list_stacks(graph, root, &stacks, &pool);
	vector_sort(&stacks, compare_stacks);
	if (graph->settings->limit)
		stacks.count = MIN(stacks.count, graph->settings->limit);
	vector_for_each(stack, &stacks) {
		buffer_put_text(graph->text, is_flat ? LEVEL_GAP " " : "");
		put_value(graph, &stack->weight, graph->total);
		buffer_put(graph->text, pool.bytes + stack->start, stack->size);
		buffer_put_text(graph->text, is_flat ? "\n\n" : "\n");
		flush_text(graph->text, graph->out, false);
	}
}

void call_graph_print(struct buffer *text, FILE *out, const struct table *table,
		      const struct table_row *row, const struct graph_settings *settings,
		      bool colours)
{
	uint64_t total = table_weigh(table, &table->columns.items[0].total);
	double least = floor((double)total * settings->threshold / 100);
	if (settings->style != GRAPH_FRACTAL &&
	    (double)table_weigh(table, &row->sums->children) < least)
		return;
	struct call_tree_settings shape = {
		.callers = settings->order ? settings->order == GRAPH_FROM_CALLEE :
					     !table->settings.children,
		.whole_stacks = true,
		.lines = settings->lines,
	};
	SCOPED(call_tree_release) struct call_tree *tree = call_tree_create(table, row, &shape);
	struct graph graph = { .text = text,
			       .out = out,
			       .profile = table->profile,
			       .settings = settings,
			       .tree = tree,
			       .colours = colours,
			       .total = total,
			       .least = least < (double)total ? (uint64_t)least : total };
	if (settings->style == GRAPH_FLAT || settings->style == GRAPH_FOLDED)
		put_stacks(&graph, call_tree_root(tree));
	else
		put_tree(&graph, call_tree_root(tree));
	vector_deinit(&graph.forks);
	buffer_deinit(&graph.prefix);
}
