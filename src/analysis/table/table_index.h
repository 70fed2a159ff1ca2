// How a table finds its rows. Private to the files that implement table.h and call_tree.h.
//
// A row is a context, which is what an entry's circumstances give for the keys, and a place, which
// is what one function or line of its stack gives. Both are tuples of cells, and are worked out
// once, so that the loops over stacks see only numbers.
#pragma once

#include "analysis/table/table.h"

#define HIDDEN UINT32_MAX // The place or context of what a zoom leaves out.

// What a table makes of a site.
struct site_class {
	uint32_t place;
	uint32_t same_place; // The first site with this function and line, and so this place.
	uint32_t same_line, same_function; // The first sites that a call tree takes for this one.
};

// Entries that differ in nothing that the table shows, such as addresses within a function.
struct stack_group {
	uint32_t first, depth; // Its stack in `steps`.
	uint32_t context, own_place, column;
	uint32_t entry;
	struct weight weight;
	double squares;
};

// A group that counts in a row.
struct occurrence {
	uint32_t group;
	uint32_t innermost, outermost; // Where in `steps` it is in the row's place; 0 if nowhere.
};

struct row_state {
	uint32_t place;
	uint32_t last_group; // That passed it, plus one.
	uint32_t height; // Its least distance from a stack's root.
	bool has_own_samples;
	VECTOR(struct occurrence) occurrences;
};

// The row that a place last led to. It saves most look-ups, as few contexts share a place.
struct recent_row {
	uint32_t context_plus_one, row;
};

// A place or a context: for each key of the table its cell, or 0 if the key is of the other kind.
struct cell_tuple {
	uint32_t cells[KEY_COUNT];
};

struct table_index {
	struct arena arena;
	struct string_table texts;
	struct buffer text;
	INTERNED(struct cell) cells;
	INTERNED(struct cell_tuple) places, contexts;
	// Entries without their stacks. In place of its count, each has its context.
	INTERNED(struct profile_entry) circumstances;
	struct site_class *sites;
	uint32_t *frame_steps; // The `same_place` of a frame's one site; 0 if it has several.
	uint32_t *frame_places; // For a sample's own address. Plus two, or 0 if not yet known.
	uint8_t *parent_matches, *callee_matches; // By function, once known.

	VECTOR(struct row_state) rows; // By a row's id.
	struct id_map rows_by_key;
	struct recent_row *recent_rows; // By the place of a site.
	struct callers *callers; // While entries are added.

	// For call trees.
	u32_vector steps; // The sites of each group, leaf first, with a 0 before and after.
	VECTOR(struct stack_group) groups;
	struct hash_index groups_by_steps;
	uint32_t *entry_groups; // By entry: its group plus one, or 0.
};

// table_keys.c
void table_keys_init(struct table *table);
void table_keys_deinit(struct table_index *index);
uint32_t table_context(struct table *table, const struct profile_entry *entry);
// The place of a sample's own address: the function that holds it, with the innermost line.
uint32_t table_own_place(struct table *table, uint32_t frame);
// What is left of an entry's stack without the callees that are to be ignored; 0 if there are none.
uint32_t table_cut_callees(struct table *table, const struct profile_entry *entry);
// A row that is new gets the entry and the site.
uint32_t table_find_row(struct table *table, uint32_t context, uint32_t place, uint32_t entry,
			uint32_t site);

// The row of a site on a group's stack.
static inline uint32_t table_site_row(struct table *table, const struct stack_group *group,
				      uint32_t site)
{
	uint32_t place = table->index->sites[site].place;
	struct recent_row *recent = &table->index->recent_rows[place];
	if (recent->context_plus_one != group->context + 1)
		*recent = (struct recent_row){
			group->context + 1,
			table_find_row(table, group->context, place, group->entry, site),
		};
	return recent->row;
}

static inline void add_to_children(struct row_sums *sums, const struct weight *weight,
				   double squares)
{
	weight_add(&sums->children, weight);
	sums->children_squares += squares;
}

// callers.c
// The ids of all entries, with those that share a context and callers side by side.
uint32_t *callers_order_entries(const struct table *table, const uint32_t *contexts);
struct callers *callers_create(struct table *table);
// Counts a group's weight in every row on its stack, and tells whether there is one.
bool callers_add(struct callers *callers, const struct stack_group *group, uint32_t stack);
// Whether a place is on the stack that was added last.
bool callers_include(const struct callers *callers, uint32_t place);
// Completes the rows' sums, and frees it.
void callers_finish(struct callers *callers);
