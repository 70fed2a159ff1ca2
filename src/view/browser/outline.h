// A table as lines that unfold into callers and callees. What is unfolded is remembered by name, so
// it lasts through sorting, zooming and the refreshes of a live profile. A zeroed outline is empty.
#pragma once

#include "analysis/table/call_tree.h"
#include "base/containers/id_map.h"

enum line_kind {
	LINE_ROW,
	LINE_CALLEES, // These two head a tree.
	LINE_CALLERS,
	LINE_NODE,
	LINE_REST, // Stands for a node's lightest children.
};

struct outline_line {
	enum line_kind kind;
	uint64_t name; // A hash of the path to it.
	const struct table_row *row;
	const struct call_node *node;
	uint32_t depth;
	uint32_t rest_count; // With the next, for LINE_REST.
	uint64_t rest_period;
	bool foldable, open;
	bool continues; // It is the only child of the line above, and as heavy.
};

struct outline {
	struct table *table;
	VECTOR(struct outline_line) lines;
	double percent_limit;
	const char *search; // Only rows with this in their function's name, in any case; or NULL.
	bool unfolds; // There are stacks.
	struct id_map trees; // By row and direction.
	struct id_map folds; // By name.
	bool all_open;
};

void outline_deinit(struct outline *outline);
// Takes over a table that has `trees`. The profile of the one before may be gone.
void outline_set_table(struct outline *outline, struct table *table);
void outline_lay_out(struct outline *outline); // After a change to `percent_limit` or `search`.
void outline_sort(struct outline *outline, enum table_order order);

// These lay the lines out again. `deep` goes on through all that is heavy enough.
void outline_toggle(struct outline *outline, const struct outline_line *line, bool deep);
void outline_set_all(struct outline *outline, bool open);

// The function of a row or a node; NULL for other lines, and where a row mixes functions.
const struct profile_function *outline_function(const struct outline *outline,
						const struct outline_line *line);
double outline_percent(const struct outline *outline, uint64_t period);
