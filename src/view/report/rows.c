#include "view/report/rows.h"

#include "base/containers/search.h"
#include "base/text.h"
#include "base/units.h"
#include "view/report/grid.h"
#include "view/text/put.h"
#include "view/text/terminal.h"

enum { INDENT = 3 }; // For each level of a hierarchy.
enum { ADDRESS_WIDTH = 16 };

struct printer {
	FILE *out;
	const struct row_style *style;
	struct buffer text, figure;
};

static size_t key_position(const struct table *table, enum sort_key key)
{
	size_t position = 0;
	while (table->settings.keys.items[position] != key)
		position++;
	return position;
}

static bool has_bare_address(const struct table *table)
{
	vector_for_each(row, &table->rows) {
		const struct profile_function *function =
			profile_site_function(table->profile, row->site);
		if (!function->named && !function->symbol)
			return true;
	}
	return false;
}

static void lay_out(struct grid *grid, const struct table *table, const struct row_style *style,
		    const struct field_list *fields)
{
	grid->separator = style->separator;
	for (size_t i = 0; i < fields->count; i++) {
		struct field field = fields->items[i];
		uint32_t width = i < style->widths.count ? style->widths.items[i] : 0;
		if (!field.is_key) {
			grid_add_figure(grid, measure_heading(field.id, table),
					(width ? width : measure_width(field.id)) *
						table->columns.count);
			continue;
		}
		grid_add_key(grid, field.id);
		if (width) {
			vector_last(&grid->columns)->width = width;
			vector_last(&grid->columns)->fixed = true;
		} else if (field.id == KEY_DSO && !style->separator && has_bare_address(table)) {
			vector_last(&grid->columns)->width = ADDRESS_WIDTH; // As in perf.
		}
	}
	for (size_t i = 0; i < fields->count; i++) {
		if (!fields->items[i].is_key)
			continue;
		size_t position = key_position(table, fields->items[i].id);
		vector_for_each(row, &table->rows)
			grid_fit(grid, i, fields->items[i].id, &row->cells[position]);
	}
}

static bool is_shown(const struct printer *printer, const struct table *table,
		     const struct table_row *row)
{
	return percent_of(table_weigh(table, &row->sums->children),
			  table_weigh(table, &table->columns.items->total)) >=
	       printer->style->percent_limit;
}

// `gap` is extra space before the keys.
static void put_row(struct printer *printer, struct grid *grid, const struct field_list *fields,
		    const struct table *table, const struct table_row *row, size_t gap)
{
	const struct row_style *style = printer->style;
	for (size_t i = 0; i < fields->count; i++) {
		struct field field = fields->items[i];
		if (field.is_key) {
			put_repeated(&printer->text, ' ', gap);
			grid_put_key(grid, &printer->text, field.id,
				     &row->cells[key_position(table, field.id)]);
			continue;
		}
		size_t width = grid->columns.items[i].width / table->columns.count;
		printer->figure.size = 0;
		measure_put(&printer->figure, field.id, table, row, style->separator ? 0 : width,
			    style->colours);
		grid_put_figure(grid, &printer->text, buffer_text(&printer->figure));
	}
	if (table->settings.trees && style->graph.style != GRAPH_NONE)
		call_graph_print(&printer->text, printer->out, table, row, &style->graph,
				 style->colours);
}

static void put_flat(struct printer *printer, const struct table *table)
{
	const struct row_style *style = printer->style;
	SCOPED(grid_deinit) struct grid grid = { 0 };
	lay_out(&grid, table, style, &style->fields);
	if (!style->no_heading)
		grid_put_heading(&grid, &printer->text);
	size_t left = style->max_rows ? style->max_rows : SIZE_MAX;
	vector_for_each(row, &table->rows) {
		if (!is_shown(printer, table, row))
			continue;
		put_row(printer, &grid, &style->fields, table, row, 0);
		if (!--left || !flush_text(&printer->text, printer->out, false))
			break;
	}
}

// One level of a hierarchy: the table of the keys so far.
struct level {
	struct table *own_table; // The last level uses the caller's.
	const struct table *table;
	struct key_list outer_keys;
	struct field_list fields;
	struct grid grid;
	u32_vector rows; // Those under one outer row are together, and in the table's order.
	size_t next; // While printing.
};

static int compare_nested(const void *left, const void *right, void *context)
{
	const struct level *level = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const struct table_row *rows = level->table->rows.items;
	int order = table_compare_keys(&level->outer_keys, rows[a].cells, rows[b].cells);
	return order ? order : COMPARE(a, b);
}

static void level_init(struct level *level, const struct table *whole,
		       const struct row_style *style, size_t depth)
{
	struct table_settings settings = whole->settings;
	settings.keys.count = depth + 1;
	settings.trees = false;
	if (settings.keys.count < whole->settings.keys.count)
		level->own_table = table_create(whole->profile, &settings);
	level->table = level->own_table ? level->own_table : whole;
	level->outer_keys = settings.keys;
	level->outer_keys.count = depth;
	for (size_t i = 0; i < style->fields.count; i++)
		if (!style->fields.items[i].is_key)
			field_list_add_measure(&level->fields, style->fields.items[i].id);
	field_list_add_keys(&level->fields,
			    &(struct key_list){ { settings.keys.items[depth] }, 1 });
	lay_out(&level->grid, level->table, style, &level->fields);
	for (size_t i = 0; i < level->table->rows.count; i++)
		vector_push(&level->rows, i);
	if (level->rows.count)
		qsort_r(level->rows.items, level->rows.count, sizeof *level->rows.items,
			compare_nested, level);
}

static const struct table_row *level_row(const struct level *level, size_t position)
{
	return &level->table->rows.items[level->rows.items[position]];
}

// Finds the first of a level's rows that lie under an outer one.
static void level_seek(struct level *level, const struct table_row *outer)
{
	size_t low =
		partition_point(i, level->rows.count,
				table_compare_keys(&level->outer_keys, level_row(level, i)->cells,
						   outer->cells) < 0);
	level->next = low;
}

// The next row under the same outer one as the row before, or NULL.
static const struct table_row *level_next(struct level *level, const struct table_row *outer)
{
	if (level->next == level->rows.count)
		return NULL;
	const struct table_row *row = level_row(level, level->next++);
	if (outer && table_compare_keys(&level->outer_keys, row->cells, outer->cells) != 0)
		return NULL;
	return row;
}

static void put_hierarchy_heading(struct buffer *out, const struct level *levels, size_t count,
				  size_t gap)
{
	size_t start = out->size, figures = levels->fields.count - 1;
	buffer_printf(out, "#%*s", (int)gap + 1, "");
	for (size_t i = 0; i < figures; i++) {
		const struct grid_column *column = &levels->grid.columns.items[i];
		buffer_printf(out, "%*s  ", (int)column->width, column->heading);
	}
	size_t figures_end = out->size, keys_width = 0;
	for (size_t depth = 0; depth < count; depth++) {
		const struct grid_column *column = &levels[depth].grid.columns.items[figures];
		buffer_printf(out, "%s%s", depth ? " / " : "",
			      column->heading + strspn(column->heading, " "));
		keys_width = MAX(keys_width, depth * INDENT + column->width);
	}
	keys_width = MAX(keys_width, out->size - figures_end);
	buffer_put_text(out, "\n# ");
	put_repeated(out, '.', MAX(figures_end - start, 4) - 4);
	buffer_put_text(out, "  ");
	put_repeated(out, '.', keys_width);
	buffer_put_text(out, "\n#\n");
}

static void put_hierarchy(struct printer *printer, const struct table *table)
{
	size_t count = table->settings.keys.count;
	size_t gap = (count - 1 + printer->style->spare_level) * INDENT;
	SCOPED(memory_release) struct level *levels = memory_alloc(count, sizeof *levels);
	for (size_t depth = 0; depth < count; depth++)
		level_init(&levels[depth], table, printer->style, depth);
	if (!printer->style->no_heading)
		put_hierarchy_heading(&printer->text, levels, count, gap);

	const struct table_row *outer[KEY_COUNT] = { 0 };
	for (size_t depth = 0; flush_text(&printer->text, printer->out, false);) {
		struct level *level = &levels[depth];
		const struct table_row *row = level_next(level, outer[depth]);
		if (!row && !depth--)
			break;
		if (!row || !is_shown(printer, level->table, row))
			continue;
		put_repeated(&printer->text, ' ', depth * INDENT);
		put_row(printer, &level->grid, &level->fields, level->table, row, gap);
		if (depth + 1 < count) {
			outer[++depth] = row;
			level_seek(&levels[depth], row);
		}
	}
	for (size_t depth = 0; depth < count; depth++) {
		table_destroy(levels[depth].own_table);
		grid_deinit(&levels[depth].grid);
		vector_deinit(&levels[depth].rows);
	}
}

void rows_print(FILE *out, const struct table *table, const struct row_style *style)
{
	struct printer printer = { .out = out, .style = style };
	if (!table->columns.count)
		return;
	if (style->hierarchy && table->settings.keys.count)
		put_hierarchy(&printer, table);
	else
		put_flat(&printer, table);
	flush_text(&printer.text, out, true);
	buffer_deinit(&printer.text);
	buffer_deinit(&printer.figure);
}
