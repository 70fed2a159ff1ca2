// Columns of text under a heading of `#` lines, as perf lays them out.
#pragma once

#include "analysis/table/table.h"

struct grid_column {
	char heading[32];
	size_t width;
	bool is_key; // Aligned to the left. Figures are aligned by those who format them.
	bool ragged; // As the last column, it is not padded.
	bool fixed; // Longer text is cut.
};

// A zeroed grid has no columns.
struct grid {
	VECTOR(struct grid_column) columns;
	const char *separator; // In place of two spaces; or NULL.
	size_t next; // The column of the next cell.
	struct buffer scratch;
};

void grid_deinit(struct grid *grid); // Usable as a guard.

void grid_add_figure(struct grid *grid, const char *heading, size_t width);
void grid_add_key(struct grid *grid, enum sort_key key);
// Widens a key's column for one of its cells.
void grid_fit(struct grid *grid, size_t column, enum sort_key key, const struct cell *cell);

void grid_put_heading(const struct grid *grid, struct buffer *out);
// Each fills the next column; the last ends the line. A figure may hold colours.
void grid_put_figure(struct grid *grid, struct buffer *out, const char *text);
void grid_put_key(struct grid *grid, struct buffer *out, enum sort_key key,
		  const struct cell *cell);
