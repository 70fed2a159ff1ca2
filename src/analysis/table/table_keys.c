// Turns sites into places and entries into contexts.
#include "analysis/table/cell.h"
#include "analysis/table/table_index.h"
#include "base/text.h"

static bool names_function(enum sort_key key)
{
	return key == KEY_SYMBOL || key == KEY_SYMBOL_FROM || key == KEY_SYMBOL_TO;
}

// Takes the text that was just appended to the index's buffer.
static struct cell make_cell(struct table *table, enum sort_key key, int64_t number)
{
	struct table_index *index = table->index;
	struct cell cell = { string_table_intern(&index->texts, buffer_text(&index->text)),
			     number };
	if (names_function(key) && table->settings.merge_namesakes)
		cell.number = 0;
	index->text.size = 0;
	return cell;
}

static bool is_zoomed_out(const struct table_settings *settings,
			  const struct profile_function *function)
{
	return (settings->dso && !text_equal(settings->dso, cell_binary_name(function))) ||
	       (settings->search && !strstr(function->name, settings->search)) ||
	       (settings->places &&
		!filter_allows_code(settings->places, function->binary, function->name)) ||
	       (settings->hidden_cpumodes >> (function->cpumode & PERF_RECORD_MISC_CPUMODE_MASK) &
		1) ||
	       (settings->hide_unresolved && !function->named);
}

static uint32_t find_place(struct table *table, const struct cell_place *place)
{
	const struct key_list *keys = &table->settings.keys;
	if (is_zoomed_out(&table->settings, &table->profile->functions.items[place->function]))
		return HIDDEN;
	struct cell cells[KEY_COUNT];
	memset(cells, 0, table->index->places.size);
	for (size_t i = 0; i < keys->count; i++) {
		enum sort_key key = keys->items[i];
		if (sort_key_is_place(key))
			cells[i] = make_cell(
				table, key, cell_put_place(&table->index->text, table, key, place));
	}
	return tuple_table_id(&table->index->places, cells);
}

// Remembers the first site that had each tuple.
struct first_sites {
	struct tuple_table tuples;
	u32_vector sites;
};

static uint32_t first_site(struct first_sites *firsts, const struct cell_place *place,
			   uint32_t site)
{
	uint32_t id = tuple_table_id(&firsts->tuples, place);
	if (id == firsts->sites.count)
		vector_push(&firsts->sites, site);
	return firsts->sites.items[id];
}

static void classify_sites(struct table *table)
{
	const struct profile *profile = table->profile;
	struct site_class *classes = table->index->sites;
	bool by_offset = key_list_has(&table->settings.keys, KEY_SRCLINE);
	struct first_sites lines = { .tuples.size = sizeof(struct cell_place) };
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
			class->same_line =
				site->file ? first_site(&lines, &place, id) : class->same_function;
			class->same_place = by_offset && !site->file ? id : class->same_line;
			place.offset = frame->offset;
			class->place = class->same_place == id ? find_place(table, &place) :
								 classes[class->same_place].place;
		}
	}
	tuple_table_deinit(&lines.tuples);
	vector_deinit(&lines.sites);
}

void table_keys_init(struct table *table)
{
	const struct profile *profile = table->profile;
	struct table_index *index = table->index;
	index->places.size = MAX(table->settings.keys.count, 1) * sizeof(struct cell);
	index->contexts.size = index->places.size;
	index->circumstances.size = PROFILE_ENTRY_KEY_SIZE;
	index->sites = memory_alloc(profile->sites.count, sizeof *index->sites);
	index->frame_places = memory_alloc(profile->frames.count, sizeof *index->frame_places);
	index->parent_matches = memory_alloc(profile->functions.count, 1);
	index->callee_matches = memory_alloc(profile->functions.count, 1);
	classify_sites(table);
}

void table_keys_deinit(struct table_index *index)
{
	string_table_deinit(&index->texts);
	buffer_deinit(&index->text);
	tuple_table_deinit(&index->places);
	tuple_table_deinit(&index->contexts);
	tuple_table_deinit(&index->circumstances);
	vector_deinit(&index->circumstance_contexts);
	free(index->sites);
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

static uint32_t find_context(struct table *table, const struct profile_entry *entry,
			     uint32_t parent)
{
	const struct table_settings *settings = &table->settings;
	if ((settings->only_with_parent && !parent) ||
	    (settings->one_thread &&
	     table->profile->threads.items[entry->thread].tid != settings->tid))
		return HIDDEN;
	struct cell cells[KEY_COUNT];
	memset(cells, 0, table->index->contexts.size);
	for (size_t i = 0; i < settings->keys.count; i++) {
		enum sort_key key = settings->keys.items[i];
		if (!sort_key_is_place(key))
			cells[i] = make_cell(table, key,
					     cell_put_circumstance(&table->index->text, table, key,
								   entry, parent));
	}
	return tuple_table_id(&table->index->contexts, cells);
}

uint32_t table_context(struct table *table, const struct profile_entry *entry)
{
	struct table_index *index = table->index;
	uint32_t parent = find_parent(table, entry->stack);
	// Of its stack, only the parent bears on an entry's context.
	struct profile_entry circumstances;
	memcpy(&circumstances, entry, sizeof circumstances);
	circumstances.stack = parent;
	if (!table->profile->settings.branches)
		circumstances.leaf = 0;
	uint32_t id = tuple_table_id(&index->circumstances, &circumstances);
	if (id == index->circumstance_contexts.count) {
		uint32_t context = find_context(table, entry, parent);
		vector_push(&index->circumstance_contexts, context);
	}
	return index->circumstance_contexts.items[id];
}

struct cell *table_make_cells(struct table *table, uint32_t context, uint32_t place)
{
	struct table_index *index = table->index;
	const struct key_list *keys = &table->settings.keys;
	const struct cell *of_context = tuple_table_at(&index->contexts, context);
	const struct cell *of_place = tuple_table_at(&index->places, place);
	struct cell *cells = arena_alloc(&index->arena, keys->count * sizeof *cells);
	for (size_t i = 0; i < keys->count; i++)
		cells[i] = sort_key_is_place(keys->items[i]) ? of_place[i] : of_context[i];
	return cells;
}

static int compare_cells(enum sort_key key, const struct cell *a, const struct cell *b)
{
	if (names_function(key)) {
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
