#include "view/page/stacks.h"

#include <math.h>

#include "analysis/answer/own_code.h"
#include "view/export/rank.h"
#include "view/page/column.h"

// Waits go by the functions that the answer names, or the page would contradict its headline.
static void name_waits(struct page_stacks *stacks)
{
	const struct profile *profile = stacks->profile;
	const uint32_t *of_function = stacks->calls->of_function;
	SCOPED(own_code_deinit) struct own_code code = { 0 };
	own_code_init(&code, profile);
	for (size_t i = 0; i < profile->entries.count; i++) {
		const struct profile_entry *entry = &profile->entries.items[i];
		if (!entry->reason)
			continue;
		stacks->nodes[i].own_function =
			of_function[own_code_waiter(&code, entry->stack)->function];
		stacks->nodes[i].waker_function =
			of_function[own_code_waiter(&code, entry->waker_stack)->function];
	}
}

void page_stacks_init(struct page_stacks *stacks, const struct profile *profile,
		      const struct page_calls *calls)
{
	*stacks = (struct page_stacks){
		.profile = profile,
		.calls = calls,
		.tree = prefix_tree_make(profile, calls->of_site),
		.nodes = memory_alloc(profile->entries.count, sizeof *stacks->nodes),
		.rows = memory_alloc(profile->entries.count, sizeof *stacks->rows),
	};
	struct prefix_tree *tree = &stacks->tree;
	for (size_t i = 0; i < profile->entries.count; i++) {
		const struct profile_entry *entry = &profile->entries.items[i];
		uint32_t root = prefix_tree_child(tree, 0, calls->of_thread[entry->thread]);
		stacks->nodes[i].own = prefix_tree_add(tree, root, entry->stack);
		if (entry->waker_kind == WAKER_NONE)
			continue;
		root = prefix_tree_child(tree, 0,
					 entry->waker_thread ?
						 calls->of_thread[entry->waker_thread] :
						 calls->of_waker_kind[entry->waker_kind]);
		stacks->nodes[i].waker = prefix_tree_add(tree, root, entry->waker_stack);
	}
	if (profile_waiting_event(profile))
		name_waits(stacks);
}

void page_stacks_deinit(struct page_stacks *stacks)
{
	prefix_tree_deinit(&stacks->tree);
	free(stacks->nodes);
	free(stacks->rows);
}

// Samples count as well as periods, or hours of idle waiting would push out every short wait.
static double *weigh_nodes(const struct page_stacks *stacks)
{
	const struct profile *profile = stacks->profile;
	double *weights = memory_alloc(stacks->tree.nodes.count, sizeof *weights);
	for (size_t i = 0; i < profile->entries.count; i++) {
		const struct profile_entry *entry = &profile->entries.items[i];
		const struct profile_event *event = &profile->events.items[entry->event];
		double weight = (double)entry->period / (double)MAX(event->period, 1) +
				(double)entry->count / (double)event->count;
		weights[stacks->nodes[i].own] += weight;
		weights[stacks->nodes[i].waker] += weight;
	}
	for (size_t id = stacks->tree.nodes.count; id-- > 1;)
		weights[stacks->tree.nodes.items[id].parent] += weights[id];
	return weights;
}

struct pruner {
	const struct prefix_node *old;
	struct prefix_tree tree;
	uint32_t *nearest; // For each old node, the new one for it or for its nearest kept caller.
	bool *kept;
	const struct page_calls *calls;
};

static uint32_t move_node(struct pruner *p, uint32_t id)
{
	uint32_t node = p->nearest[id];
	if (!id || p->kept[id])
		return node;
	// The function that holds inlined code has its self time, and so stays too.
	if (p->calls->functions.items[p->calls->calls.items[p->old[id].key].function].inlined)
		node = move_node(p, p->old[id].parent);
	else if (!p->kept[p->old[id].parent])
		node = prefix_tree_child(&p->tree, node, p->calls->rare_calls);
	return prefix_tree_child(&p->tree, node, p->old[id].key);
}

void page_stacks_prune(struct page_stacks *stacks, size_t most)
{
	size_t count = stacks->tree.nodes.count;
	if (count <= most)
		return;
	SCOPED(memory_release) double *weights = weigh_nodes(stacks);
	double too_light = nth_largest(weights, count, most);
	struct pruner p = {
		.old = stacks->tree.nodes.items,
		.tree = prefix_tree_make(stacks->profile, stacks->calls->of_site),
		.nearest = memory_alloc(count, sizeof *p.nearest),
		.kept = memory_alloc(count, sizeof *p.kept),
		.calls = stacks->calls,
	};
	for (size_t id = 1; id < count; id++) {
		uint32_t parent = p.nearest[p.old[id].parent];
		p.kept[id] = !p.old[id].parent || weights[id] > too_light;
		p.nearest[id] =
			p.kept[id] ? prefix_tree_child(&p.tree, parent, p.old[id].key) : parent;
	}
	for (size_t i = 0; i < stacks->profile->entries.count; i++) {
		stacks->nodes[i].own = move_node(&p, stacks->nodes[i].own);
		stacks->nodes[i].waker = move_node(&p, stacks->nodes[i].waker);
	}
	prefix_tree_deinit(&stacks->tree);
	stacks->tree = p.tree;
	stacks->pruned = true;
	free(p.nearest);
	free(p.kept);
}

// Numbers the nodes so that each is followed by all that are under it.
static uint32_t *number_in_preorder(const struct prefix_tree *tree)
{
	size_t count = tree->nodes.count;
	SCOPED(memory_release) uint32_t *below = memory_alloc(count, sizeof *below);
	for (size_t id = count; id-- > 1;)
		below[tree->nodes.items[id].parent] += 1 + below[id];
	uint32_t *numbers = memory_alloc(count, sizeof *numbers);
	SCOPED(memory_release) uint32_t *taken = memory_alloc(count, sizeof *taken);
	for (size_t id = 1; id < count; id++) {
		uint32_t parent = tree->nodes.items[id].parent;
		numbers[id] = numbers[parent] + 1 + taken[parent];
		taken[parent] += 1 + below[id];
	}
	return numbers;
}

struct node_row {
	uint32_t call, depth, steps_up;
};

// In preorder, a node's parent is some steps up from the node before it; mostly none.
static void put_nodes(struct buffer *out, const struct prefix_tree *tree, const uint32_t *numbers)
{
	SCOPED(vector_release) VECTOR(struct node_row) rows = { 0 };
	vector_for_each(node, &tree->nodes)
		vector_add(&rows);
	for (size_t id = 1; id < rows.count; id++) {
		const struct prefix_node *node = &tree->nodes.items[id];
		rows.items[numbers[id]].call = node->key;
		rows.items[numbers[id]].depth = rows.items[numbers[node->parent]].depth + 1;
	}
	for (size_t i = 1; i < rows.count; i++)
		rows.items[i].steps_up = rows.items[i - 1].depth + 1 - rows.items[i].depth;
	put_column(out, &rows, steps_up);
	put_column(out, &rows, call);
}

struct entry_row {
	struct entry_key {
		uint32_t track, event, node, reason, unfinished, waker_track, waker_node, labels;
		uint32_t own, waker_own; // For a wait: the program's own function in each stack.
	} key;
	uint32_t source; // Its position in the profile.
	uint64_t count, period, runqueue_ns;
	double period_squares;
};

typedef VECTOR(struct entry_row) entry_rows;

static int compare_rows(const void *left, const void *right)
{
	const struct entry_key *a = left, *b = right;
	if (a->track != b->track)
		return COMPARE(a->track, b->track);
	if (a->event != b->event)
		return COMPARE(a->event, b->event);
	return a->node != b->node ? COMPARE(a->node, b->node) : memcmp(a, b, sizeof *a);
}

static void list_entries(const struct page_stacks *stacks, const uint32_t *numbers,
			 entry_rows *rows)
{
	const struct profile *profile = stacks->profile;
	for (uint32_t i = 0; i < profile->entries.count; i++) {
		const struct profile_entry *entry = &profile->entries.items[i];
		struct entry_key key = {
			.track = profile->threads.items[entry->thread].track,
			.event = entry->event,
			.node = numbers[stacks->nodes[i].own],
			.reason = entry->reason,
			.unfinished = entry->unfinished,
			.waker_track = profile->threads.items[entry->waker_thread].track,
			.waker_node = numbers[stacks->nodes[i].waker],
			.labels = entry->labels,
			.own = stacks->nodes[i].own_function,
			.waker_own = stacks->nodes[i].waker_function,
		};
		vector_push(rows, (struct entry_row){
					  .key = key,
					  .source = i,
					  .count = entry->count,
					  .period = entry->period,
					  .runqueue_ns = entry->runqueue_ns,
					  .period_squares = entry->period_squares,
				  });
	}
	vector_sort(rows, compare_rows);
}

// Entries that differ only in addresses become one row.
static void join_equal_rows(struct page_stacks *stacks, entry_rows *rows)
{
	size_t count = 0, first_of_track = 0;
	vector_for_each(row, rows) {
		struct entry_row *last = count ? &rows->items[count - 1] : NULL;
		if (last && compare_rows(last, row) == 0) {
			last->count += row->count;
			last->period += row->period;
			last->period_squares += row->period_squares;
			last->runqueue_ns += row->runqueue_ns;
		} else {
			if (last && last->key.track != row->key.track)
				first_of_track = count;
			rows->items[count++] = *row;
		}
		stacks->rows[row->source] = count - 1 - first_of_track;
	}
	rows->count = count;
}

static void put_keys(struct buffer *out, const entry_rows *rows)
{
	put_step_column(out, rows, key.track);
	put_column(out, rows, key.event);
	put_step_column(out, rows, key.node);
	put_column(out, rows, key.reason);
	put_column(out, rows, key.unfinished);
	put_column(out, rows, key.waker_track);
	put_column(out, rows, key.waker_node);
	put_column(out, rows, key.labels);
	put_column(out, rows, key.own);
	put_column(out, rows, key.waker_own);
}

void page_stacks_put(struct buffer *out, struct page_stacks *stacks)
{
	put_column(out, &stacks->calls->calls, function);
	put_column(out, &stacks->calls->calls, line);
	put_column(out, &stacks->calls->calls, origin);
	for (enum label label = 0; label < LABEL_COUNT; label++)
		put_column(out, &stacks->profile->label_sets, values[label]);

	SCOPED(memory_release) uint32_t *numbers = number_in_preorder(&stacks->tree);
	put_nodes(out, &stacks->tree, numbers);

	SCOPED(vector_release) entry_rows rows = { 0 };
	list_entries(stacks, numbers, &rows);
	join_equal_rows(stacks, &rows);
	put_keys(out, &rows);
	put_column(out, &rows, count);
	put_column(out, &rows, period);
	put_column(out, &rows, runqueue_ns);
	buffer_put_uleb(out, stacks->with_errors ? rows.count : 0);
	for (size_t i = 0; stacks->with_errors && i < rows.count; i++)
		buffer_put_uleb(out,
				(uint64_t)MIN(round(sqrt(rows.items[i].period_squares)), 0x1p63));
}
