#include "view/report/diff_text.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "view/report/grid.h"
#include "view/text/put.h"
#include "view/text/terminal.h"

enum { NUMBER_WIDTH = 14, FORMULA_WIDTH = 70 };

static const struct {
	const char *name, *heading;
	size_t width;
} methods[] = {
	[DIFF_DELTA_ABS] = { "delta-abs", "Delta Abs", 7 },
	[DIFF_DELTA] = { "delta", "Delta", 7 },
	[DIFF_RATIO] = { "ratio", "Ratio", NUMBER_WIDTH },
	[DIFF_WEIGHTED] = { "wdiff", "Weighted diff", NUMBER_WIDTH },
};

static bool parse_weights(struct diff_formula *formula, const char *text)
{
	char *comma, *end;
	formula->before_weight = strtoll(text, &comma, 10);
	if (*comma != ',')
		return false;
	formula->after_weight = strtoll(comma + 1, &end, 10);
	return !*end && formula->before_weight && formula->after_weight;
}

struct error *diff_formula_parse(void *field, const char *value)
{
	struct diff_formula *formula = field;
	for (formula->method = 0; formula->method < DIFF_WEIGHTED; formula->method++)
		if (text_equal(value, methods[formula->method].name))
			return NULL;
	if (text_starts_with(value, "wdiff:") && parse_weights(formula, strchr(value, ':') + 1))
		return NULL;
	return error_hint(
		error_create(0, "'%s' is not a way to compare", value),
		"use delta, delta-abs, ratio, or wdiff with two weights, as in wdiff:1,2");
}

// What all recordings have for one combination of keys.
struct line {
	const struct cell *cells;
	const struct table_row *baseline; // Or NULL.
	const struct diff_row **changes; // One for each diff; NULL where neither side has the row.
	double rank;
};

struct comparison {
	struct diff *const *diffs;
	size_t count;
	const struct diff_style *style;
	const struct key_list *keys;
	VECTOR(struct line) lines;
	struct arena arena;
	struct grid grid;
	struct buffer text, figure;
};

static const struct cell *row_cells(const struct diff_row *row)
{
	return row->before ? row->before->cells : row->after->cells;
}

void diff_put_row_name(struct buffer *out, const struct diff *diff, const struct diff_row *row)
{
	for (size_t i = 0; i < diff->before->settings.keys.count; i++) {
		buffer_put_text(out, i ? " " : "");
		text_put_printable(out, row_cells(row)[i].text);
	}
}

static uint64_t period_of(const struct table_row *row)
{
	return row ? row->sums->children.period : 0;
}

// NAN where perf leaves the column empty.
static double change_value(const struct diff_formula *formula, const struct diff_row *change)
{
	if (!change || !change->after)
		return NAN;
	double before = (double)period_of(change->before), after = (double)period_of(change->after);
	if (formula->method == DIFF_DELTA || formula->method == DIFF_DELTA_ABS)
		return change->verdict.after - change->verdict.before;
	if (before == 0)
		return NAN;
	return formula->method == DIFF_RATIO ? after / before :
					       after * (double)formula->after_weight -
						       before * (double)formula->before_weight;
}

static double rank_line(const struct diff_style *style, const struct line *line)
{
	if (!style->order)
		return line->baseline ? (double)period_of(line->baseline) : -INFINITY;
	double value = change_value(&style->formula, line->changes[style->order - 1]);
	if (isnan(value))
		return -INFINITY;
	return style->formula.method == DIFF_DELTA_ABS ? fabs(value) : value;
}

static int compare_lines(const void *left, const void *right, void *context)
{
	const struct comparison *comparison = context;
	const struct line *a = left, *b = right;
	int order = COMPARE(b->rank, a->rank);
	if (!order)
		order = COMPARE(period_of(b->baseline), period_of(a->baseline));
	return order ? order : table_compare_keys(comparison->keys, a->cells, b->cells);
}

static void collect_lines(struct comparison *comparison)
{
	SCOPED(string_table_deinit) struct string_table names = { 0 };
	SCOPED(buffer_deinit) struct buffer name = { 0 };
	for (size_t i = 0; i < comparison->count; i++) {
		vector_for_each(row, &comparison->diffs[i]->rows) {
			if (comparison->style->baseline_only && !row->before)
				continue;
			name.size = 0;
			for (size_t key = 0; key < comparison->keys->count; key++)
				buffer_printf(&name, "%zu:%s", strlen(row_cells(row)[key].text),
					      row_cells(row)[key].text);
			uint32_t id = string_table_id(&names, buffer_text(&name));
			if (id == comparison->lines.count) {
				struct line line = { row_cells(row), row->before };
				line.changes = arena_alloc(&comparison->arena,
							   comparison->count * sizeof(void *));
				vector_push(&comparison->lines, line);
			}
			comparison->lines.items[id].changes[i] = row;
		}
	}
	vector_for_each(line, &comparison->lines)
		line->rank = rank_line(comparison->style, line);
	if (comparison->lines.count)
		qsort_r(comparison->lines.items, comparison->lines.count,
			sizeof *comparison->lines.items, compare_lines, comparison);
}

static void add_column(struct comparison *comparison, const char *heading, size_t width,
		       size_t recording)
{
	char numbered[32];
	snprintf(numbered, sizeof numbered, "%s/%zu", heading, recording);
	grid_add_figure(&comparison->grid, comparison->count > 1 ? numbered : heading, width);
}

static void lay_out(struct comparison *comparison)
{
	const struct diff_style *style = comparison->style;
	struct grid *grid = &comparison->grid;
	grid->separator = style->separator;
	add_column(comparison, "Baseline", 0, 0);
	if (style->show_periods)
		add_column(comparison, "Base period", NUMBER_WIDTH, 0);
	for (size_t i = 1; i <= comparison->count; i++) {
		add_column(comparison, methods[style->formula.method].heading,
			   methods[style->formula.method].width, i);
		if (style->show_formulas)
			add_column(comparison, "Formula", FORMULA_WIDTH, i);
		if (style->show_periods)
			add_column(comparison, "Period", NUMBER_WIDTH, i);
		add_column(comparison, "Error", strlen("100.00%"), i);
		add_column(comparison, "Verdict", 0, i);
	}
	size_t first_key = grid->columns.count;
	for (size_t i = 0; i < comparison->keys->count; i++)
		grid_add_key(grid, comparison->keys->items[i]);
	vector_for_each(line, &comparison->lines)
		for (size_t i = 0; i < comparison->keys->count; i++)
			grid_fit(grid, first_key + i, comparison->keys->items[i], &line->cells[i]);
}

PRINTF_LIKE(3, 4)
static void put_figure(struct comparison *comparison, const char *colour, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	SCOPED(memory_release) char *text = string_vprintf(fmt, args);
	va_end(args);
	struct grid *grid = &comparison->grid;
	int width = grid->separator ? 0 : (int)grid->columns.items[grid->next].width;
	comparison->figure.size = 0;
	put_coloured(&comparison->figure, comparison->style->colours ? colour : NULL, "%*s", width,
		     text);
	grid_put_figure(grid, &comparison->text, buffer_text(&comparison->figure));
}

static void put_blank(struct comparison *comparison)
{
	grid_put_figure(&comparison->grid, &comparison->text, "");
}

// A figure of a verdict. People get it as a size if it is one; scripts always get the percentage.
static void put_percent(struct comparison *comparison, const char *colour, const char *fmt,
			double percent)
{
	const struct table *baseline = comparison->diffs[0]->before;
	if (!diff_is_in_bytes(baseline) || comparison->style->separator) {
		put_figure(comparison, colour, fmt, percent);
		return;
	}
	double bytes = fabs(percent) / 100 * (double)baseline->columns.items->total.period;
	put_figure(comparison, colour, "%s%s",
		   percent < 0	    ? "-" :
		   strchr(fmt, '+') ? "+" :
				      "",
		   format_size((uint64_t)MIN(bytes + 0.5, 0x1p63)).text);
}

static void put_period(struct comparison *comparison, const struct table_row *row)
{
	if (row)
		put_figure(comparison, NULL, "%" PRIu64, period_of(row));
	else
		put_blank(comparison);
}

static void put_formula(struct comparison *comparison, const struct diff *diff,
			const struct diff_row *change)
{
	const struct diff_formula *formula = &comparison->style->formula;
	if (isnan(change_value(formula, change))) {
		put_blank(comparison);
		return;
	}
	uint64_t before = period_of(change->before), after = period_of(change->after);
	if (formula->method == DIFF_RATIO)
		put_figure(comparison, NULL, "%" PRIu64 " / %" PRIu64, after, before);
	else if (formula->method == DIFF_WEIGHTED)
		put_figure(comparison, NULL,
			   "(%" PRIu64 " * %" PRId64 ") - (%" PRIu64 " * %" PRId64 ")", after,
			   formula->after_weight, before, formula->before_weight);
	else
		put_figure(comparison, NULL,
			   "(%" PRIu64 " * 100 / %" PRIu64 ") - (%" PRIu64 " * 100 / %" PRIu64 ")",
			   after,
			   (diff_is_in_bytes(diff->before) ? diff->before : diff->after)
				   ->columns.items->total.period,
			   before, diff->before->columns.items->total.period);
}

static void put_change(struct comparison *comparison, const struct diff *diff,
		       const struct diff_row *change)
{
	const struct diff_style *style = comparison->style;
	enum diff_method method = style->formula.method;
	bool real = change && change->verdict.real;
	bool grew = real && change->verdict.after > change->verdict.before;
	const char *colour = !real ? COLOUR_FAINT : grew ? COLOUR_RED : COLOUR_GREEN;
	double value = change_value(&style->formula, change);
	if (isnan(value))
		put_figure(comparison, NULL, "%s", change && change->after ? "N/A" : "");
	else if (method == DIFF_RATIO || method == DIFF_WEIGHTED)
		put_figure(comparison, colour, "%.*f", method == DIFF_RATIO ? 6 : 0, value);
	else
		put_percent(comparison, colour, "%+.2f%%", value);
	if (style->show_formulas)
		put_formula(comparison, diff, change);
	if (style->show_periods)
		put_period(comparison, change ? change->after : NULL);
	if (!change) {
		put_blank(comparison);
		put_blank(comparison);
		return;
	}
	put_percent(comparison, NULL, "%.2f%%", change->verdict.margin);
	put_figure(comparison, colour, "%s", !real ? "noise" : grew ? "grew" : "shrank");
}

static void put_line(struct comparison *comparison, const struct line *line)
{
	if (line->baseline) {
		double share = line->changes[0]->verdict.before;
		put_percent(comparison, colour_of_percent(share),
			    comparison->style->separator ? "%.2f" : "%.2f%%", share);
	} else {
		put_blank(comparison);
	}
	if (comparison->style->show_periods)
		put_period(comparison, line->baseline);
	for (size_t i = 0; i < comparison->count; i++)
		put_change(comparison, comparison->diffs[i], line->changes[i]);
	for (size_t i = 0; i < comparison->keys->count; i++)
		grid_put_key(&comparison->grid, &comparison->text, comparison->keys->items[i],
			     &line->cells[i]);
}

static void put_heading(struct comparison *comparison, const char *const *paths)
{
	struct buffer *out = &comparison->text;
	put_printable_line(out, "# Event '%s'",
			   comparison->diffs[0]->before->columns.items->event->desc->name);
	buffer_put_text(out, "#\n");
	if (comparison->count > 1) {
		buffer_put_text(out, "# Data files:\n");
		for (size_t i = 0; i <= comparison->count; i++)
			put_printable_line(out, "#  [%zu] %s %s", i, paths[i],
					   i ? "" : "(Baseline)");
		buffer_put_text(out, "#\n");
	}
	grid_put_heading(&comparison->grid, out);
}

void diff_print(FILE *out, struct diff *const *diffs, size_t count, const char *const *paths,
		const struct diff_style *style)
{
	struct comparison comparison = { .diffs = diffs,
					 .count = count,
					 .style = style,
					 .keys = &diffs[0]->before->settings.keys };
	collect_lines(&comparison);
	lay_out(&comparison);
	if (!style->no_heading)
		put_heading(&comparison, paths);
	vector_for_each(line, &comparison.lines) {
		put_line(&comparison, line);
		flush_text(&comparison.text, out, false);
	}
	flush_text(&comparison.text, out, true);
	vector_deinit(&comparison.lines);
	arena_deinit(&comparison.arena);
	grid_deinit(&comparison.grid);
	buffer_deinit(&comparison.text);
	buffer_deinit(&comparison.figure);
}
