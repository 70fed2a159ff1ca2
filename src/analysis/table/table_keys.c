// Turns sites into places, entries into contexts, and the two into rows.
#include "analysis/table/cell.h"
#include "analysis/table/table_index.h"
#include "base/text.h"

// Takes the text that was just appended to the index's buffer.
static uint32_t make_cell(struct table *table, enum sort_key key, int64_t number)
{
	struct table_index *index = table->index;
	struct cell cell = { string_table_intern(&index->texts, buffer_text(&index->text)),
			     number };
	if (sort_key_is_function(key) && table->settings.merge_namesakes)
		cell.number = 0;
	index->text.size = 0;
	return intern(&index->cells, cell);
}

static bool is_zoomed_out(const struct table_settings *settings,
			  const struct profile_function *function)
{
	const struct profile_binary *binary = function->binary;
	return (settings->dso && !text_equal(settings->dso, cell_binary_name(function))) ||
	       (settings->search && !strstr(function->name, settings->search)) ||
	       (settings->places &&
		!filter_allows_code(settings->places, binary ? binary->name : NULL,
				    binary ? binary->path : NULL, function->name)) ||
	       (settings->hidden_cpumodes >> (function->cpumode & PERF_RECORD_MISC_CPUMODE_MASK) &
		1) ||
	       (settings->hide_unresolved && !function->named);
}

static uint32_t find_place(struct table *table, const struct cell_place *place)
{
	const struct key_list *keys = &table->settings.keys;
	if (is_zoomed_out(&table->settings, &table->profile->functions.items[place->function]))
		return HIDDEN;
	struct cell_tuple tuple = { 0 };
	for (size_t i = 0; i < keys->count; i++) {
		enum sort_key key = keys->items[i];
		if (sort_key_is_place(key))
			tuple.cells[i] = make_cell(
				table, key, cell_put_place(&table->index->text, table, key, place));
	}
	return intern_prefix(&table->index->places, tuple,
			     table->settings.keys.count * sizeof *tuple.cells);
}

// The first site with a function and a line.
struct first_site {
	struct profile_site line;
	uint32_t site;
};

static void classify_sites(struct table *table)
{
	const struct profile *profile = table->profile;
	struct site_class *classes = table->index->sites;
	bool by_offset = key_list_has(&table->settings.keys, KEY_SRCLINE);
	INTERNED(struct first_site) lines = { 0 };
	SCOPED(memory_release)
	uint32_t *functions = memory_alloc(profile->functions.count, sizeof *functions);
	vector_for_each(frame, &profile->frames) {
		for (uint32_t id = frame->first_site; id < frame->first_site + frame->site_count;
		     id++) {
			const struct profile_site *site = &profile->sites.items[id];
			struct cell_place place = { site->function, site->line, site->file };
			struct site_class *class = &classes[id];
			if (!functions[site->function])
				functions[site->function] = id;
			class->same_function = functions[site->function];
			class->same_line = class->same_function;
			if (site->file) {
				struct first_site first = { *site, id };
				uint32_t known = intern_by_key(&lines, first, line);
				class->same_line = lines.items[known].site;
			}
			class->same_place = by_offset && !site->file ? id : class->same_line;
			place.offset = frame->offset;
			class->place = class->same_place == id ? find_place(table, &place) :
								 classes[class->same_place].place;
		}
		if (frame->site_count == 1)
			table->index->frame_steps[frame - profile->frames.items] =
				classes[frame->first_site].same_place;
	}
	interned_deinit(&lines);
}

void table_keys_init(struct table *table)
{
	const struct profile *profile = table->profile;
	struct table_index *index = table->index;
	index->sites = memory_alloc(profile->sites.count, sizeof *index->sites);
	index->frame_steps = memory_alloc(profile->frames.count, sizeof *index->frame_steps);
	index->frame_places = memory_alloc(profile->frames.count, sizeof *index->frame_places);
	index->parent_matches = memory_alloc(profile->functions.count, 1);
	index->callee_matches = memory_alloc(profile->functions.count, 1);
	classify_sites(table);
	index->recent_rows = memory_alloc(index->places.count, sizeof *index->recent_rows);
}

void table_keys_deinit(struct table_index *index)
{
	string_table_deinit(&index->texts);
	buffer_deinit(&index->text);
	interned_deinit(&index->places);
	interned_deinit(&index->contexts);
	interned_deinit(&index->circumstances);
	interned_deinit(&index->cells);
	free(index->sites);
	free(index->recent_rows);
	free(index->frame_steps);
	free(index->frame_places);
	free(index->parent_matches);
	free(index->callee_matches);
}

uint32_t table_own_place(struct table *table, uint32_t frame)
{
	const struct profile *profile = table->profile;
	uint32_t inner = profile->frames.items[frame].first_site;
	uint32_t outer = profile_outer_site(profile, frame);
	if (inner == outer || !profile->sites.items[inner].file)
		return table->index->sites[outer].place;
	uint32_t *known = &table->index->frame_places[frame];
	if (!*known) {
		struct cell_place place = cell_place_of_frame(profile, frame);
		*known = find_place(table, &place) + 2;
	}
	return *known - 2;
}

static bool matches(const struct profile *profile, const regex_t *pattern, uint8_t *known,
		    uint32_t function)
{
	enum { UNTRIED, NO, YES };
	if (known[function] == UNTRIED) {
		const char *name = profile->functions.items[function].name;
		known[function] = regexec(pattern, name, 0, NULL, 0) == 0 ? YES : NO;
	}
	return known[function] == YES;
}

static uint32_t find_parent(const struct table *table, uint32_t stack)
{
	const struct profile *profile = table->profile;
	for (; table->settings.parent && stack; stack = profile->stacks.items[stack].caller) {
		uint32_t function = profile_stack_function(profile, stack);
		if (matches(profile, table->settings.parent, table->index->parent_matches,
			    function))
			return function;
	}
	return 0;
}

uint32_t table_cut_callees(struct table *table, const struct profile_entry *entry)
{
	const struct profile *profile = table->profile;
	const regex_t *pattern = table->settings.ignore_callees;
	uint32_t cut = 0;
	for (uint32_t stack = entry->stack; pattern && stack;
	     stack = profile->stacks.items[stack].caller)
		if (matches(profile, pattern, table->index->callee_matches,
			    profile_stack_function(profile, stack)))
			cut = stack;
	if (!cut && entry->reason && table->settings.waits_end_in_user)
		return profile_user_stack(profile, entry->stack);
	return cut;
}

static bool has_chosen_parallelism(const struct table *table, const struct profile_entry *entry)
{
	const u32_vector *chosen = table->settings.parallelism;
	if (!chosen)
		return true;
	const struct label_value *label = profile_label(table->profile, entry, LABEL_PARALLELISM);
	vector_for_each(each, chosen)
		if (label && label->number == *each)
			return true;
	return false;
}

static uint32_t find_context(struct table *table, const struct profile_entry *entry,
			     uint32_t parent)
{
	const struct table_settings *settings = &table->settings;
	if ((settings->only_with_parent && !parent) || !has_chosen_parallelism(table, entry) ||
	    (settings->one_thread &&
	     table->profile->threads.items[entry->thread].tid != settings->tid))
		return HIDDEN;
	struct cell_tuple tuple = { 0 };
	for (size_t i = 0; i < settings->keys.count; i++) {
		enum sort_key key = settings->keys.items[i];
		if (!sort_key_is_place(key))
			tuple.cells[i] = make_cell(table, key,
						   cell_put_circumstance(&table->index->text, table,
									 key, entry, parent));
	}
	return intern_prefix(&table->index->contexts, tuple,
			     table->settings.keys.count * sizeof *tuple.cells);
}

uint32_t table_context(struct table *table, const struct profile_entry *entry)
{
	struct table_index *index = table->index;
	uint32_t parent = find_parent(table, entry->stack);
	// Of its stack, only the parent bears on an entry's context.
	struct profile_entry circumstances = *entry;
	circumstances.stack = parent;
	if (!table->profile->settings.branches)
		circumstances.leaf = 0;
	size_t known = index->circumstances.count;
	uint32_t id = intern_by_key(&index->circumstances, circumstances, aborted);
	if (id == known)
		index->circumstances.items[id].count = find_context(table, entry, parent);
	return index->circumstances.items[id].count;
}

static struct cell *make_cells(struct table *table, uint32_t context, uint32_t place)
{
	struct table_index *index = table->index;
	const struct key_list *keys = &table->settings.keys;
	const uint32_t *of_context = index->contexts.items[context].cells;
	const uint32_t *of_place = index->places.items[place].cells;
	struct cell *cells = arena_alloc(&index->arena, keys->count * sizeof *cells);
	for (size_t i = 0; i < keys->count; i++)
		cells[i] = index->cells.items[of_place[i] | of_context[i]];
	return cells;
}

uint32_t table_find_row(struct table *table, uint32_t context, uint32_t place, uint32_t entry,
			uint32_t site)
{
	struct table_index *index = table->index;
	struct id_entry *known = id_map_put(&index->rows_by_key, (uint64_t)context << 32 | place);
	if (!known->number) {
		struct table_row row = {
			.sums = arena_alloc(&index->arena, table->columns.count * sizeof *row.sums),
			.cells = make_cells(table, context, place),
			.entry = entry,
			.site = site,
			.id = table->rows.count,
		};
		vector_push(&table->rows, row);
		vector_push(&index->rows,
			    (struct row_state){ .place = place, .height = UINT32_MAX });
		known->number = table->rows.count;
	}
	return known->number - 1;
}

static int compare_cells(enum sort_key key, const struct cell *a, const struct cell *b)
{
	if (sort_key_is_function(key)) {
		enum { LEVEL = sizeof "[.] " - 1 };
		int order = strcmp(a->text + LEVEL, b->text + LEVEL);
		return order ? order : COMPARE(a->number, b->number);
	}
	return a->number != b->number ? COMPARE(a->number, b->number) : strcmp(a->text, b->text);
}

int table_compare_keys(const struct key_list *keys, const struct cell *a, const struct cell *b)
{
	int order = 0;
	for (size_t i = 0; i < keys->count && !order; i++)
		order = compare_cells(keys->items[i], &a[i], &b[i]);
	return order;
}
