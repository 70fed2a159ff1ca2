// Adds the weight of stacks to the rows of their callers.
//
// Stacks come in the order of their tree, so each shares most of its callers with the one before. A
// row stays open for as long as its place is on the stack, gathers the weight of all that comes
// meanwhile, and gets it as it closes.
#include "analysis/table/table_index.h"

struct path_step {
	uint32_t stack;
	uint32_t height; // In sites.
};

struct open_row {
	uint32_t stack; // Whose leaf opened it.
	uint32_t row, place;
	struct weight weight;
	double squares;
};

struct callers {
	struct table *table;
	uint32_t context, column;
	VECTOR(struct path_step) path; // The last stack, from the root.
	VECTOR(struct open_row) open_rows; // Outermost first. A recursive function has one.
	bool *is_open; // By the place of a site.
	size_t place_count;
	u32_vector unshared;
};

static uint32_t *order_by_stack(const struct profile *profile)
{
	const struct profile_stack *stacks = profile->stacks.items;
	// By stack: first how many entries pass it, and then where the next one goes.
	SCOPED(memory_release) uint32_t *slots = memory_alloc(profile->stacks.count, sizeof *slots);
	vector_for_each(entry, &profile->entries)
		slots[entry->stack]++;
	for (size_t id = profile->stacks.count - 1; id; id--)
		slots[stacks[id].caller] += slots[id];
	slots[0] = 0;
	for (size_t id = 1; id < profile->stacks.count; id++) {
		uint32_t passing = slots[id];
		slots[id] = slots[stacks[id].caller];
		slots[stacks[id].caller] += passing;
	}
	uint32_t *order = memory_alloc(profile->entries.count, sizeof *order);
	for (size_t id = 0; id < profile->entries.count; id++)
		order[slots[profile->entries.items[id].stack]++] = id;
	return order;
}

uint32_t *callers_order_entries(const struct table *table, const uint32_t *contexts)
{
	size_t count = table->profile->entries.count, hidden = table->index->contexts.count;
	SCOPED(memory_release) uint32_t *by_stack = order_by_stack(table->profile);
	SCOPED(memory_release) uint32_t *keys = memory_alloc(count, sizeof *keys);
	for (size_t id = 0; id < count; id++)
		keys[id] = MIN(contexts[id], hidden);
	SCOPED(buckets_deinit)
	struct buckets sorted = buckets_sort(by_stack, count, keys, hidden + 1);
	return TAKE(sorted.order);
}

struct callers *callers_create(struct table *table)
{
	struct callers *callers = NEW(struct callers);
	callers->table = table;
	callers->place_count = table->index->places.count;
	callers->is_open = memory_alloc(callers->place_count, sizeof *callers->is_open);
	// These two stay, and save a test for the empty case.
	vector_add(&callers->path);
	vector_add(&callers->open_rows);
	return callers;
}

// Cuts the path as far as a stack shows to be needed, and tells whether it then ends in that stack.
// Callers have lower ids than their callees.
static bool cut_path_to(struct callers *callers, uint32_t stack)
{
	while (vector_last(&callers->path)->stack > stack)
		callers->path.count--;
	return vector_last(&callers->path)->stack == stack;
}

static void close_rows(struct callers *callers)
{
	uint32_t stack = vector_last(&callers->path)->stack;
	struct open_row *open = vector_last(&callers->open_rows);
	for (; open->stack > stack; open--, callers->open_rows.count--) {
		struct row_sums *sums =
			&callers->table->rows.items[open->row].sums[callers->column];
		add_to_children(sums, &open->weight, open->squares);
		weight_add(&open[-1].weight, &open->weight);
		open[-1].squares += open->squares;
		callers->is_open[open->place] = false;
	}
}

static void enter(struct callers *callers, const struct stack_group *group, uint32_t stack)
{
	struct table *table = callers->table;
	const struct profile *profile = table->profile;
	const struct profile_frame *frame =
		&profile->frames.items[profile->stacks.items[stack].frame];
	uint32_t height = vector_last(&callers->path)->height;
	for (uint32_t site = frame->first_site + frame->site_count; site-- > frame->first_site;) {
		uint32_t place = table->index->sites[site].place;
		height++;
		if (place == HIDDEN || callers->is_open[place])
			continue;
		callers->is_open[place] = true;
		uint32_t row = table_site_row(table, group, site);
		struct row_state *state = &table->index->rows.items[row];
		state->height = MIN(state->height, height);
		vector_push(&callers->open_rows, (struct open_row){ stack, row, place });
	}
	vector_push(&callers->path, (struct path_step){ stack, height });
}

bool callers_add(struct callers *callers, const struct stack_group *group, uint32_t stack)
{
	if (group->context != callers->context || group->column != callers->column)
		callers->path.count = 1;
	const struct profile_stack *stacks = callers->table->profile->stacks.items;
	for (; !cut_path_to(callers, stack); stack = stacks[stack].caller)
		vector_push(&callers->unshared, stack);
	close_rows(callers);
	callers->context = group->context;
	callers->column = group->column;
	while (callers->unshared.count)
		enter(callers, group, callers->unshared.items[--callers->unshared.count]);
	struct open_row *innermost = vector_last(&callers->open_rows);
	weight_add(&innermost->weight, &group->weight);
	innermost->squares += group->squares;
	return callers->open_rows.count > 1;
}

bool callers_include(const struct callers *callers, uint32_t place)
{
	return place < callers->place_count && callers->is_open[place];
}

void callers_finish(struct callers *callers)
{
	callers->path.count = 1;
	close_rows(callers);
	vector_deinit(&callers->path);
	vector_deinit(&callers->open_rows);
	vector_deinit(&callers->unshared);
	free(callers->is_open);
	free(callers);
}
