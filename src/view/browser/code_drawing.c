#include "view/browser/code_page.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"

enum { PERCENT_WIDTH = 9, SUM_WIDTH = 14, PLACE_WIDTH = 24, OFFSET_WIDTH = 5 };

static const struct listed_instruction *instruction_of(const struct code_page *self,
						       const struct code_row *row)
{
	return &self->listing->instructions.items[row->instruction];
}

// Whether callees deserve a column: an interrupt or two in a loop does not.
static bool has_callees(const struct code_page *self)
{
	const struct cost *function = &self->annotation.function;
	return function->children.period &&
	       percent_of(function->self.period, function->children.period) < 99;
}

void code_page_summarize(struct page *page, struct pen *pen)
{
	const struct code_page *self = code_page_of(page);
	const struct cost *function = &self->annotation.function;
	uint64_t total = self->annotation.total.period;
	const char *name = self->listing->name;
	SCOPED(buffer_deinit) struct buffer rest = { 0 };
	if (!self->listing->symbol->invented)
		buffer_printf(&rest, " in %s", binary_name(self->listing->binary));
	buffer_printf(&rest, ": %.2f%%", percent_of(function->self.period, total));
	if (!has_callees(self))
		buffer_printf(&rest, " of %s", session_event_name(page->session));
	else
		buffer_printf(&rest, ", %.2f%% with callees",
			      percent_of(function->children.period, total));
	int room = MAX(pen->end - pen->column - pen_measure(buffer_text(&rest)), pen->end / 3);
	pen_put_field(pen, INK_BOLD, name, MIN(pen_measure(name), room));
	pen_put(pen, INK_PLAIN, buffer_text(&rest));
}

static void put_function(struct buffer *out, const struct code_page *self,
			 const struct code_row *row)
{
	text_put_printable(out, row->place.function ?: self->listing->name);
	if (row->place.inlined)
		buffer_put_text(out, ", inlined");
	if (self->only_source) {
		buffer_put_text(out, ", in ");
		text_put_printable(out, self->page.session->code.full_paths ?
						row->place.file :
						text_basename(row->place.file));
		return;
	}
	const struct listed_instruction *next = instruction_of(self, row);
	if (next->place_count > 1 && next->places[1].file) {
		buffer_put_text(out, " at ");
		code_put_place(out, &next->places[1], false);
	}
}

void code_page_put_row(struct buffer *out, const struct code_page *self, const struct code_row *row)
{
	const struct code_style *style = &self->page.session->code;
	if (row->kind == ROW_FUNCTION) {
		put_function(out, self, row);
	} else if (row->kind == ROW_SOURCE && !row->text) {
		code_put_place(out, &row->place, style->full_paths);
	} else if (row->kind == ROW_SOURCE) {
		code_put_source(out,
				row->text + (self->only_source ? 0 : strspn(row->text, " \t")));
	} else if (row->kind == ROW_INSTRUCTION) {
		if (style->raw_bytes)
			code_put_bytes(out, instruction_of(self, row));
		code_put_instruction(out, self->listing, instruction_of(self, row),
				     !self->addresses);
	}
}

static int figure_width(const struct code_page *self)
{
	return self->page.session->code.figure == FIGURE_PERCENT ? PERCENT_WIDTH : SUM_WIDTH;
}

static void draw_figure(const struct code_page *self, const struct weight *part,
			const struct weight *function, struct pen *pen)
{
	const struct session *session = self->page.session;
	if (!part || !part->count) {
		pen_repeat(pen, INK_PLAIN, " ", figure_width(self));
		return;
	}
	double percent = code_percent(&session->code, part, function, &self->annotation.total);
	struct short_text text;
	if (session->code.figure == FIGURE_PERCENT)
		snprintf(text.text, sizeof text.text, "%.2f%%", percent);
	else if (session->code.figure == FIGURE_COUNT)
		text = format_count(part->count);
	else
		text = session_shows_time(session) ? format_time(part->period) :
						     format_count(part->period);
	pen_printf(pen, ink_of_percent(percent), "%*s", figure_width(self), text.text);
}

// The jump under the cursor is drawn as a line to its target.
static void draw_arrow(const struct code_page *self, size_t position, struct pen *pen)
{
	size_t from = self->page.scroller.cursor, to = from;
	const struct code_row *selected = &self->layout.rows.items[from];
	if (selected->kind == ROW_INSTRUCTION && !self->hide_arrows) {
		const struct listed_instruction *jump = instruction_of(self, selected);
		if (jump->flow == FLOW_JUMP && jump->target_index != NO_INSTRUCTION)
			to = self->rows_by_instruction.items[jump->target_index];
	}
	size_t top = MIN(from, to), bottom = MAX(from, to);
	if (top == bottom || position < top || position > bottom)
		pen_put(pen, INK_PLAIN, "  ");
	else if (position != top && position != bottom)
		pen_printf(pen, INK_ACCENT, "%s ", glyph_text(GLYPH_UPRIGHT));
	else
		pen_printf(pen, INK_ACCENT, "%s%s",
			   glyph_text(position == top ? GLYPH_TOP_LEFT : GLYPH_BOTTOM_LEFT),
			   glyph_text(position == to ? GLYPH_RIGHT : GLYPH_ACROSS));
}

static const char *flow_mark(const struct listed_instruction *instruction)
{
	if (instruction->flow == FLOW_ON)
		return " ";
	if (instruction->flow == FLOW_RETURN)
		return glyph_text(GLYPH_LEFT);
	if (instruction->flow == FLOW_CALL || instruction->target_index == NO_INSTRUCTION)
		return glyph_text(GLYPH_RIGHT);
	return glyph_text(instruction->target > instruction->address ? GLYPH_DOWN : GLYPH_UP);
}

static int label_width(const struct code_page *self)
{
	uint64_t last = vector_last(&self->listing->instructions)->address;
	return self->addresses ? MAX(snprintf(NULL, 0, "%" PRIx64, last), OFFSET_WIDTH) :
				 OFFSET_WIDTH;
}

static void draw_instruction_margin(const struct code_page *self, const struct code_row *row,
				    struct pen *pen)
{
	const struct listed_instruction *instruction = instruction_of(self, row);
	if (self->addresses)
		pen_printf(pen, INK_FAINT, "%*" PRIx64 ":", label_width(self),
			   instruction->address);
	else if (instruction->jumps_here)
		pen_printf(pen, INK_ACCENT, "%*" PRIx64 ":", label_width(self),
			   instruction->offset - self->listing->symbol->start);
	else
		pen_repeat(pen, INK_PLAIN, " ", label_width(self) + 1);
	if (self->show_jump_counts)
		pen_printf(pen, INK_FAINT, "%3.0u", instruction->jumps_here);
	pen_printf(pen, INK_ACCENT, " %s ", flow_mark(instruction));
}

static void draw_row(const struct code_page *self, size_t position, struct pen *pen)
{
	const struct code_row *row = &self->layout.rows.items[position];
	const struct cost *cost = row->cost, *function = &self->annotation.function;
	// Both columns are shares of the same whole, so that they can be compared.
	if (has_callees(self))
		draw_figure(self, cost ? &cost->children : NULL, &function->children, pen);
	draw_figure(self, cost ? &cost->self : NULL,
		    has_callees(self) ? &function->children : &function->self, pen);
	pen_printf(pen, INK_FAINT, " %s", glyph_text(GLYPH_UPRIGHT));
	pen->skip = self->page.scroller.left;

	SCOPED(buffer_deinit) struct buffer text = { 0 };
	if (self->places && row->kind == ROW_INSTRUCTION && row->place.file)
		code_put_place(&text, &row->place, false);
	pen_put_field(pen, INK_FAINT, buffer_text(&text), self->places ? PLACE_WIDTH : 0);
	draw_arrow(self, position, pen);
	bool numbered = row->kind == ROW_SOURCE && row->text && !self->hide_line_numbers;
	if (row->kind == ROW_INSTRUCTION)
		draw_instruction_margin(self, row, pen);
	else
		pen_printf(pen, INK_FAINT, "%*.0u ", label_width(self),
			   numbered ? row->place.line : 0);

	text.size = 0;
	code_page_put_row(&text, self, row);
	enum ink ink = row->kind == ROW_SOURCE && !self->only_source ? INK_SOURCE : INK_PLAIN;
	if (row->kind == ROW_FUNCTION)
		ink = self->only_source ? INK_BOLD : INK_FAINT;
	pen_put(pen, ink, buffer_text(&text));
}

static void draw_headings(const struct code_page *self)
{
	const struct code_style *style = &self->page.session->code;
	struct pen pen = pen_at(BODY_TOP);
	if (has_callees(self))
		pen_printf(&pen, INK_BOLD, "%*s", figure_width(self), "Children");
	pen_printf(&pen, INK_BOLD, "%*s", figure_width(self), "Self");
	pen_printf(&pen, INK_FAINT, " %s  ", glyph_text(GLYPH_UPRIGHT));
	if (style->figure == FIGURE_PERCENT)
		pen_printf(&pen, INK_FAINT, "Percent of %s %s",
			   style->global ? "the whole" : "this function's",
			   style->by_hits ? "samples" : "weight");
	else
		pen_put(&pen, INK_FAINT, style->figure == FIGURE_COUNT ? "Samples" : "Periods");
	if (self->layout.stale_file)
		pen_printf(&pen, INK_WARNING, "  %s is newer than the binary",
			   text_basename(self->layout.stale_file));
}

void code_page_draw(struct page *page)
{
	const struct code_page *self = code_page_of(page);
	struct scroller *scroller = &page->scroller;
	draw_headings(self);
	scroller_fit(scroller, self->layout.rows.count, session_body_rows() - 1);
	for (size_t i = scroller->top; i < MIN(scroller->count, scroller->top + scroller->height);
	     i++) {
		struct pen pen = pen_at(BODY_TOP + 1 + (int)(i - scroller->top));
		pen.selected = i == scroller->cursor;
		draw_row(self, i, &pen);
		pen_fill(&pen, INK_PLAIN);
	}
}
