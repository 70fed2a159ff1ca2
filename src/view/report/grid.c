#include "view/report/grid.h"

#include "base/text.h"
#include "view/text/put.h"

enum { TIME_WIDTH = 12 };

void grid_deinit(struct grid *grid)
{
	vector_deinit(&grid->columns);
	buffer_deinit(&grid->scratch);
}

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

// In characters, without those that set colours.
static size_t shown_width(const char *text)
{
	size_t width = 0;
	for (bool in_escape = false; *text; text++) {
		in_escape |= *text == '\033';
		width += !in_escape && !continues_character(*text);
		in_escape &= *text != 'm';
	}
	return width;
}

static void cut_to_width(char *text, size_t width)
{
	for (; *text && (width || continues_character(*text)); text++)
		width -= !continues_character(*text);
	*text = '\0';
}

void grid_add_figure(struct grid *grid, const char *heading, size_t width)
{
	struct grid_column *column = vector_add(&grid->columns);
	text_copy(column->heading, sizeof column->heading, heading);
	column->width = MAX(width, strlen(heading));
}

void grid_add_key(struct grid *grid, enum sort_key key)
{
	grid_add_figure(grid, sort_key_heading(key), key == KEY_TIME ? TIME_WIDTH : 0);
	struct grid_column *column = vector_last(&grid->columns);
	column->is_key = true;
	column->ragged = sort_key_is_function(key) || key == KEY_SRCLINE || key == KEY_SRCFILE ||
			 key == KEY_WAKER ||
			 (key >= KEY_LABELS && key != KEY_CPU && key != KEY_REASON);
}

static char *printable(struct grid *grid, const struct cell *cell, size_t width)
{
	grid->scratch.size = 0;
	put_name(&grid->scratch, cell->text, (int)width);
	return buffer_text(&grid->scratch);
}

void grid_fit(struct grid *grid, size_t position, enum sort_key key, const struct cell *cell)
{
	struct grid_column *column = &grid->columns.items[position];
	size_t width = shown_width(printable(grid, cell, 0));
	// perf leaves no room for the mark of an inlined function.
	if (column == vector_last(&grid->columns) && text_ends_with(cell->text, INLINED_MARK))
		width -= strlen(INLINED_MARK);
	if (!column->fixed && key != KEY_CPU)
		column->width = MAX(column->width, width);
}

void grid_put_heading(const struct grid *grid, struct buffer *out)
{
	vector_for_each(column, &grid->columns) {
		bool is_first = column == grid->columns.items;
		int width = (int)column->width;
		buffer_put_text(out, is_first ? "# " : grid->separator ? grid->separator : "  ");
		buffer_printf(out, "%*.*s", column->is_key ? -width : width,
			      column->is_key ? width : -1, column->heading);
	}
	buffer_put_u8(out, '\n');
	if (grid->separator)
		return;
	vector_for_each(column, &grid->columns) {
		buffer_put_text(out, column == grid->columns.items ? "# " : "  ");
		put_repeated(out, '.', column->width);
	}
	buffer_put_text(out, "\n#\n");
}

void grid_put_figure(struct grid *grid, struct buffer *out, const char *text)
{
	const struct grid_column *column = &grid->columns.items[grid->next];
	buffer_put_text(out, !grid->separator ? "  " : grid->next ? grid->separator : "");
	buffer_put_text(out, text);
	grid->next = (grid->next + 1) % grid->columns.count;
	size_t width = shown_width(text);
	if (width < column->width && (grid->next || !column->ragged))
		put_repeated(out, ' ', column->width - width);
	if (!grid->next)
		buffer_put_u8(out, '\n');
}

void grid_put_key(struct grid *grid, struct buffer *out, enum sort_key key, const struct cell *cell)
{
	const struct grid_column *column = &grid->columns.items[grid->next];
	char *text = printable(grid, cell, key == KEY_SYMBOL_SIZE ? column->width : 0);
	if (column->fixed)
		cut_to_width(text, column->width);
	// So that a line can be split at the separator.
	for (char *at = text; grid->separator && (at = strchr(at, *grid->separator)) && *at; at++)
		*at = '.';
	grid_put_figure(grid, out, text);
}
