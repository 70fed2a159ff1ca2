// Adds the entries of a profile up into rows.
#include "analysis/table/table_index.h"
#include "profile/parallelism.h"

#define NO_COLUMN UINT32_MAX

static uint64_t scale(uint64_t period, double factor)
{
	return factor == 1 ? period : (uint64_t)MIN((double)period * factor, (double)INT64_MAX);
}

static double period_factor(const struct table *table, const struct profile_event *event)
{
	return table->settings.wall ? event->ns_per_period : 1;
}

// What the profile's filter turned away, which absolute shares still refer to.
static void count_filtered(struct table *table, const struct profile_event *event)
{
	struct table_column *column = vector_last(&table->columns);
	double factor = period_factor(table, event);
	if (table->settings.relative)
		return;
	column->total.count += event->total_count - event->count;
	column->total.period += scale(event->total_period - event->period, factor);
	column->total.latency += event->filtered_latency;
	column->total_squares += event->filtered_squares * factor * factor;
}

static bool is_asked_for(const struct table_settings *settings, const struct event_desc *event)
{
	return settings->all_events || event->index == settings->event ||
	       (settings->group && event->index > settings->event &&
		event->leader == settings->event);
}

// Returns the column of each event.
static uint32_t *make_columns(struct table *table)
{
	const struct profile *profile = table->profile;
	const struct table_settings *settings = &table->settings;
	const struct profile_event *running = profile_running_event(profile);
	uint32_t *columns = memory_alloc(profile->events.count + 1, sizeof *columns);
	vector_for_each(event, &profile->events) {
		uint32_t index = event->desc->index;
		columns[index] = NO_COLUMN;
		if (settings->wall ? event->role == EVENT_OTHER :
				     !is_asked_for(settings, event->desc))
			continue;
		if (!settings->wall || !table->columns.count)
			vector_add(&table->columns)->event =
				settings->wall && running ? running : event;
		columns[index] = table->columns.count - 1;
		count_filtered(table, event);
	}
	return columns;
}

static void append_steps(struct table *table, struct stack_group *group, uint32_t stack)
{
	const struct profile *profile = table->profile;
	const struct profile_stack *stacks = profile->stacks.items;
	const struct table_index *index = table->index;
	u32_vector steps = index->steps; // A copy stays in registers.
	for (; stack; stack = stacks[stack].caller) {
		uint32_t only_step = index->frame_steps[stacks[stack].frame];
		if (only_step) {
			vector_push(&steps, only_step);
			continue;
		}
		const struct profile_frame *frame = &profile->frames.items[stacks[stack].frame];
		for (uint32_t i = 0; i < frame->site_count; i++)
			vector_push(&steps, index->sites[frame->first_site + i].same_place);
	}
	group->first = index->steps.count;
	group->depth = steps.count - group->first;
	table->index->steps = steps;
}

// Adds the weight to an equal group, if there is one.
static uint32_t add_group(struct table *table, const struct stack_group *group)
{
	struct table_index *index = table->index;
	const uint32_t *steps = &index->steps.items[group->first];
	size_t size = group->depth * sizeof *steps;
	uint64_t hash = hash_mix(hash_bytes(steps, size), group->context);
	uint32_t id;
	for (struct hash_probe probe = hash_probe_start(&index->groups_by_steps, hash);
	     hash_probe_next(&probe, &id);) {
		struct stack_group *known = &index->groups.items[id];
		if (known->depth == group->depth && known->context == group->context &&
		    known->own_place == group->own_place && known->column == group->column &&
		    memcmp(&index->steps.items[known->first], steps, size) == 0) {
			weight_add(&known->weight, &group->weight);
			known->squares += group->squares;
			index->steps.count = group->first;
			return id;
		}
	}
	vector_push(&index->steps, 0);
	hash_index_add(&index->groups_by_steps, hash, index->groups.count);
	vector_push(&index->groups, *group);
	return index->groups.count - 1;
}

static void add_own_weight(struct table *table, const struct stack_group *group, uint32_t frame)
{
	uint32_t site = profile_outer_site(table->profile, frame);
	uint32_t row = table_find_row(table, group->context, group->own_place, group->entry, site);
	struct row_state *state = &table->index->rows.items[row];
	if (!state->has_own_samples || group->entry < table->rows.items[row].entry) {
		state->has_own_samples = true;
		table->rows.items[row].entry = group->entry;
		table->rows.items[row].site = site;
	}
	struct row_sums *sums = &table->rows.items[row].sums[group->column];
	uint8_t cpumode = table->profile->frames.items[frame].cpumode;
	weight_add(&sums->self, &group->weight);
	sums->self_by_cpumode[cpumode & PERF_RECORD_MISC_CPUMODE_MASK] += group->weight.period;
	sums->self_squares += group->squares;
	if (!callers_include(table->index->callers, group->own_place))
		add_to_children(sums, &group->weight, group->squares);
}

static void add_to_total(struct table *table, const struct stack_group *group)
{
	struct table_column *column = &table->columns.items[group->column];
	weight_add(&column->total, &group->weight);
	column->total_squares += group->squares;
}

static void add_occurrence(struct table *table, uint32_t row, uint32_t group, uint32_t position)
{
	struct row_state *state = &table->index->rows.items[row];
	if (state->last_group != group + 1)
		vector_push(&state->occurrences, (struct occurrence){ .group = group });
	state->last_group = group + 1;
	struct occurrence *occurrence = vector_last(&state->occurrences);
	occurrence->innermost = occurrence->innermost ? occurrence->innermost : position;
	occurrence->outermost = position;
}

// Notes a group in each row that it counts in.
static void add_occurrences(struct table *table, uint32_t id)
{
	struct table_index *index = table->index;
	const struct stack_group *group = &index->groups.items[id];
	if (group->own_place != HIDDEN)
		add_occurrence(table, table_find_row(table, group->context, group->own_place, 0, 0),
			       id, 0);
	for (uint32_t step = group->first; step < group->first + group->depth; step++) {
		uint32_t site = index->steps.items[step], place = index->sites[site].place;
		if (place != HIDDEN && (table->settings.children || place == group->own_place))
			add_occurrence(table, table_site_row(table, group, site), id, step);
	}
}

static void add_entry(struct table *table, uint32_t id, uint32_t context, uint32_t column)
{
	const struct profile *profile = table->profile;
	const struct table_settings *settings = &table->settings;
	const struct profile_entry *entry = &profile->entries.items[id];
	uint32_t cut = table_cut_callees(table, entry);
	uint32_t leaf = cut ? profile->stacks.items[cut].frame : entry->leaf;
	if (settings->hide_unresolved &&
	    !profile->functions.items[profile_frame_function(profile, leaf)].named)
		return;
	double factor = period_factor(table, &profile->events.items[entry->event]);
	const struct label_value *parallelism = profile_label(profile, entry, LABEL_PARALLELISM);
	struct stack_group group = {
		.context = context,
		.own_place = table_own_place(table, leaf),
		.column = column,
		.entry = id,
		.weight = { .count = entry->count,
			    .period = scale(entry->period, factor),
			    .blocked_ns = entry->reason ? entry->period - entry->runqueue_ns : 0,
			    .runqueue_ns = entry->runqueue_ns,
			    .latency = latency_of(entry->period,
						  parallelism ? parallelism->number : 0) },
		.squares = entry->period_squares * factor * factor,
	};
	bool has_own_row = group.context != HIDDEN && group.own_place != HIDDEN;
	uint32_t stack = cut ? cut : entry->stack;
	bool has_caller_rows = settings->children && group.context != HIDDEN &&
			       callers_add(table->index->callers, &group, stack);
	if (has_own_row)
		add_own_weight(table, &group, leaf);
	if (has_own_row || has_caller_rows || !settings->relative)
		add_to_total(table, &group);
	if (settings->trees && (has_own_row || has_caller_rows)) {
		append_steps(table, &group, stack);
		table->index->entry_groups[id] = add_group(table, &group) + 1;
	}
}

static void add_entries(struct table *table)
{
	enum { LOOK_AHEAD = 8 };
	const struct profile_entry *entries = table->profile->entries.items;
	size_t count = table->profile->entries.count;
	SCOPED(memory_release) uint32_t *columns = make_columns(table);
	SCOPED(memory_release) uint32_t *contexts = memory_alloc(count, sizeof *contexts);
	for (size_t id = 0; id < count; id++)
		if (columns[entries[id].event] != NO_COLUMN)
			contexts[id] = table_context(table, &entries[id]);
	SCOPED(memory_release) uint32_t *order = callers_order_entries(table, contexts);
	for (size_t i = 0; i < count; i++) {
		const struct profile_entry *later = &entries[order[MIN(i + LOOK_AHEAD, count - 1)]];
		__builtin_prefetch(later);
		__builtin_prefetch(&later->period_squares);
		uint32_t id = order[i], column = columns[entries[id].event];
		if (column != NO_COLUMN)
			add_entry(table, id, contexts[id], column);
	}
}

static uint64_t rank(const struct table *table, const struct row_sums *sums)
{
	enum table_order by = table->settings.order;
	if (by == ORDER_BY_COUNT)
		return sums->self.count;
	return table_weigh(table, by == ORDER_BY_CHILDREN ? &sums->children : &sums->self);
}

static int compare_weights(const struct table *table, const struct table_row *a,
			   const struct table_row *b)
{
	enum table_order by = table->settings.order;
	int order = 0;
	for (size_t i = 0; i < table->columns.count && !order; i++) {
		const struct row_sums *x = &a->sums[i], *y = &b->sums[i];
		order = COMPARE(rank(table, y), rank(table, x));
	}
	// Of two with the same weight, the caller comes first.
	if (!order && by == ORDER_BY_CHILDREN && table->settings.children)
		order = COMPARE(table->index->rows.items[a->id].height,
				table->index->rows.items[b->id].height);
	return order;
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct table *table = context;
	const struct table_row *a = left, *b = right;
	int order = table->settings.order == ORDER_BY_KEYS ? 0 : compare_weights(table, a, b);
	return order ? order : table_compare_keys(&table->settings.keys, a->cells, b->cells);
}

void table_sort(struct table *table, enum table_order order)
{
	table->settings.order = order;
	if (table->rows.count)
		qsort_r(table->rows.items, table->rows.count, sizeof *table->rows.items,
			compare_rows, table);
}

struct table *table_create(const struct profile *profile, const struct table_settings *settings)
{
	struct table *table = NEW(struct table);
	struct table_index *index = NEW(struct table_index);
	*table = (struct table){ .profile = profile, .settings = *settings, .index = index };
	table_keys_init(table);
	index->entry_groups = memory_alloc(profile->entries.count + 1, sizeof *index->entry_groups);
	index->callers = callers_create(table);
	vector_push(&index->steps, 0);

	add_entries(table);
	callers_finish(TAKE(index->callers));
	for (size_t id = 0; id < index->groups.count; id++)
		add_occurrences(table, id);
	table_sort(table, settings->order);
	return table;
}

void table_destroy(struct table *table)
{
	if (!table)
		return;
	struct table_index *index = table->index;
	table_keys_deinit(index);
	arena_deinit(&index->arena);
	vector_for_each(row, &index->rows)
		vector_deinit(&row->occurrences);
	vector_deinit(&index->rows);
	id_map_deinit(&index->rows_by_key);
	vector_deinit(&index->steps);
	vector_deinit(&index->groups);
	hash_index_deinit(&index->groups_by_steps);
	free(index->entry_groups);
	free(index);
	vector_deinit(&table->columns);
	vector_deinit(&table->rows);
	free(table);
}

void table_row_entries(const struct table *table, const struct table_row *row, u32_vector *entries)
{
	const struct table_index *index = table->index;
	SCOPED(memory_release) bool *passes = memory_alloc(index->groups.count + 1, sizeof *passes);
	vector_for_each(occurrence, &index->rows.items[row->id].occurrences)
		passes[occurrence->group + 1] = true;
	entries->count = 0;
	for (size_t id = 0; id < table->profile->entries.count; id++)
		if (passes[index->entry_groups[id]])
			vector_push(entries, id);
}
