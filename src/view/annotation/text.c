#include "view/annotation/text.h"

#include <inttypes.h>

#include "base/text.h"
#include "view/text/put.h"
#include "view/text/terminal.h"

static const double HOT_PERCENT = 0.5;

static const struct {
	const char *heading;
	int width;
} figures[FIGURE_KINDS] = {
	[FIGURE_PERCENT] = { "Percent", 8 },
	[FIGURE_PERIOD] = { "Period", 12 },
	[FIGURE_COUNT] = { "Samples", 8 },
};

static int figures_width(const struct annotation_text *text)
{
	return figures[text->style->figure].width * (int)text->column_count;
}

static double percent_in(const struct annotation_text *text, const struct annotation *column,
			 const struct weight *part)
{
	return code_percent(text->style, part, &column->function.self, &column->total);
}

static void put_figure(struct buffer *out, const struct annotation_text *text,
		       const struct annotation *column, const struct weight *part)
{
	enum code_figure figure = text->style->figure;
	double percent = percent_in(text, column, part);
	const char *colour = text->colour ? colour_of_percent(percent) : NULL;
	int width = figures[figure].width;
	if (text->brief && !part->count)
		put_repeated(out, ' ', width);
	else if (figure == FIGURE_PERCENT)
		put_coloured(out, colour, "%*.2f", width, percent);
	else
		put_coloured(out, colour, "%*" PRIu64, width,
			     figure == FIGURE_COUNT ? part->count : part->period);
}

struct hot_line {
	const struct source_place *place;
	double percent;
};

static int hottest_first(const void *a, const void *b)
{
	const struct hot_line *left = a, *right = b;
	return COMPARE(right->percent, left->percent) ?: COMPARE(left->place, right->place);
}

static void put_hot_lines(struct buffer *out, const struct annotation_text *text)
{
	SCOPED(vector_release) VECTOR(struct hot_line) hot = { 0 };
	vector_for_each(line, &text->columns->lines) {
		double percent = percent_in(text, text->columns, &line->innermost);
		if (percent > HOT_PERCENT)
			vector_push(&hot, (struct hot_line){ &line->place, percent });
	}
	vector_sort(&hot, hottest_first);
	buffer_put_u8(out, '\n');
	put_printable_line(out, "Sorted summary for file %s",
			   binary_desc(text->listing->binary)->path);
	buffer_put_text(out, "----------------------------------------------\n\n");
	if (!hot.count)
		buffer_printf(out, " No known line has more than %.1f%%\n", HOT_PERCENT);
	vector_for_each(line, &hot) {
		for (size_t i = 0; i < text->column_count; i++) {
			const struct annotation *column = &text->columns[i];
			put_figure(out, text, column,
				   &annotation_find_line(column, line->place)->innermost);
		}
		buffer_put_u8(out, ' ');
		code_put_place(out, line->place, text->style->full_paths);
		buffer_put_u8(out, '\n');
	}
}

static void put_heading(struct buffer *out, const struct annotation_text *text)
{
	const struct listing *listing = text->listing;
	const struct code_style *style = text->style;
	size_t start = out->size;
	int width = figures_width(text);
	buffer_printf(out, " %-*s|\t", width, figures[style->figure].heading);
	put_printable_line(out, "Source code%s of %s for %s (%" PRIu64 " samples, percent: %s %s)",
			   listing->is_source_only ? "" : " & Disassembly",
			   style->full_paths ? binary_desc(listing->binary)->path :
					       binary_name(listing->binary),
			   text->event_name, text->columns->function.self.count,
			   style->global ? "global" : "local", style->by_hits ? "hits" : "period");
	put_repeated(out, '-', out->size - start + 4); // The tab takes more than its one byte.
	buffer_printf(out, "\n%*s :\n", width, "");
	if (!listing->is_source_only)
		put_printable_line(out, "%*s :      %016" PRIx64 " <%s>:", width, "",
				   listing->instructions.items[0].address, listing->name);
}

static void put_instruction(struct buffer *out, const struct annotation_text *text,
			    const struct code_row *row)
{
	const struct listing *listing = text->listing;
	const struct listed_instruction *instruction =
		&listing->instructions.items[row->instruction];
	for (size_t i = 0; i < text->column_count; i++)
		put_figure(out, text, &text->columns[i],
			   &text->columns[i].instructions[row->instruction].self);
	if (!text->brief)
		buffer_printf(out, " :   %" PRIx64 ":   ", instruction->address);
	else if (instruction->jumps_here)
		buffer_printf(out, " : %6" PRIx64 ":   ",
			      instruction->offset - listing->symbol->start);
	else
		buffer_printf(out, " : %10s", "");
	if (text->style->raw_bytes)
		code_put_bytes(out, instruction);
	code_put_instruction(out, listing, instruction, text->brief);
	if (text->hot_lines && row->place.file &&
	    percent_in(text, text->columns, &row->cost->self) > HOT_PERCENT) {
		buffer_put_text(out, " // ");
		code_put_place(out, &row->place, text->style->full_paths);
	}
}

static void put_source(struct buffer *out, const struct annotation_text *text,
		       const struct code_row *row)
{
	bool alone = text->listing->is_source_only;
	for (size_t i = 0; row->cost && i < text->column_count; i++)
		put_figure(out, text, &text->columns[i],
			   &text->columns[i].instructions[row->instruction].self);
	buffer_printf(out, "%*s : %s", row->cost ? 0 : figures_width(text), "",
		      text->colour && !alone ? COLOUR_BLUE : "");
	if (row->kind == ROW_GAP) {
		buffer_put_text(out, "...");
	} else if (row->kind == ROW_FUNCTION) {
		buffer_put_text(out, "     ");
		text_put_printable(out, row->place.function);
		buffer_put_text(out, strchr(row->place.function, '(') ? ":" : "():");
	} else if (row->text) {
		buffer_printf(out, "%-4u ", row->place.line);
		code_put_source(out, row->text + (alone ? 0 : strspn(row->text, " \t")));
	} else {
		buffer_put_text(out, "     ");
		code_put_place(out, &row->place, true);
	}
	buffer_put_text(out, text->colour && !alone ? COLOUR_RESET : "");
}

const char *annotation_print(FILE *out, const struct annotation_text *text)
{
	SCOPED(code_rows_deinit) struct code_rows rows = { 0 };
	code_rows_interleave(&rows, text->listing, text->columns,
			     text->style->no_source ? NULL : text->files);
	SCOPED(buffer_deinit) struct buffer page = { 0 };
	if (text->hot_lines)
		put_hot_lines(&page, text);
	put_heading(&page, text);
	vector_for_each(row, &rows.rows) {
		if (row->kind == ROW_INSTRUCTION)
			put_instruction(&page, text, row);
		else
			put_source(&page, text, row);
		buffer_put_u8(&page, '\n');
	}
	fwrite(page.bytes, 1, page.size, out);
	return rows.stale_file;
}
