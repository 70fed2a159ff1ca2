#include "base/short_name.h"
#include "view/browser/table_page.h"

#include "base/units.h"

enum {
	ROWS_MEASURED = 300, // The heaviest decide how wide the columns are.
	SHARE_WIDTH = 8,
	SUM_WIDTH = 11,
	GAP = 2,
	NARROWEST_KEY = 8,
	INDENT = 2,
};

void table_page_measure(struct table_page *self)
{
	const struct table *table = self->outline.table;
	for (size_t key = 0; key < table->settings.keys.count; key++) {
		int width = pen_measure(sort_key_heading(table->settings.keys.items[key]));
		for (size_t i = 0; i < MIN(table->rows.count, ROWS_MEASURED); i++)
			width = MAX(width, pen_measure(table->rows.items[i].cells[key].text));
		self->widths[key] = width;
	}
}

static struct short_text format_period(const struct session *session, uint64_t period)
{
	return session_shows_time(session) ? format_time(period) : format_count(period);
}

void table_page_summarize(struct page *page, struct pen *pen)
{
	static const char *const labels[ZOOM_KINDS] = { "thread", "binary", "search" };
	const struct table_page *self = table_page_of(page);
	const struct session *session = page->session;
	const struct weight *total = &self->outline.table->columns.items[0].total;
	pen_put(pen, INK_BOLD, session_event_name(session));
	if (session->live)
		pen_printf(pen, INK_PLAIN, ": %s samples/s, %.0f%% in the kernel",
			   format_count(session->snapshot->samples_per_s).text,
			   session->snapshot->kernel_percent);
	else
		pen_printf(pen, INK_PLAIN, ": %s%s in %s samples",
			   format_period(session, total->period).text,
			   session_shows_time(session) ? "" : " events",
			   format_count(total->count).text);
	vector_for_each(zoom, &self->zooms)
		pen_printf(pen, INK_ACCENT, "  %s %s", labels[*zoom], self->zoom_texts[*zoom]);
}

// Columns give way so that the last keeps two fifths of the screen; not reasons, which start alike.
static void fit_widths(const struct table_page *self, int room, int *widths)
{
	const struct key_list *keys = &self->outline.table->settings.keys;
	size_t last = keys->count - 1;
	memcpy(widths, self->widths, sizeof self->widths);
	room -= MIN(widths[last], screen_columns() * 2 / 5);
	for (size_t key = 0; key < last; key++)
		room -= widths[key] + GAP;
	// Scrolling sideways brings the rest of them into sight.
	for (room += self->page.scroller.left; room < 0; room++) {
		int *widest = NULL;
		for (size_t key = 0; key < last; key++)
			if (keys->items[key] != KEY_REASON &&
			    widths[key] > (widest ? *widest : NARROWEST_KEY))
				widest = &widths[key];
		if (!widest)
			break;
		--*widest;
	}
}

static void draw_share(struct pen *pen, uint64_t part, uint64_t whole)
{
	double percent = percent_of(part, whole);
	pen_printf(pen, part ? ink_of_percent(percent) : INK_FAINT, "%*.2f%%", SHARE_WIDTH - 1,
		   percent);
}

// Without a row, draws the headings.
static void draw_figures(const struct table_page *self, const struct table_row *row,
			 struct pen *pen)
{
	const struct table *table = self->outline.table;
	const struct session *session = self->page.session;
	bool children = table->settings.children;
	for (size_t i = 0; i < table->columns.count; i++) {
		uint64_t whole = table->columns.items[i].total.period;
		if (!row) {
			pen_put(pen, INK_BOLD, children ? "Children    Self" : "Overhead");
			continue;
		}
		if (children)
			draw_share(pen, row->sums[i].children.period, whole);
		draw_share(pen, row->sums[i].self.period, whole);
	}
	if (self->show_counts)
		pen_printf(pen, row ? INK_PLAIN : INK_BOLD, "%*s", SUM_WIDTH,
			   row ? format_count(row->sums->self.count).text : "Samples");
	if (self->show_periods)
		pen_printf(pen, row ? INK_PLAIN : INK_BOLD, " %*s",
			   session_shows_time(session) ? SUM_WIDTH - 1 : SUM_WIDTH + 4,
			   row ? format_period(session, row->sums->self.period).text : "Period");
}

// A name is cut at its end, where a method's own name follows its class's template arguments.
static const char *shown_name(const struct table_page *self, const char *name,
			      struct buffer *folded)
{
	if (self->show_templates || !strchr(name, '<'))
		return name;
	name_fold_templates(folded, name);
	return buffer_text(folded);
}

static void draw_cells(const struct table_page *self, const struct table_row *row, struct pen *pen)
{
	const struct key_list *keys = &self->outline.table->settings.keys;
	int widths[KEY_COUNT];
	if (!keys->count)
		return;
	pen_repeat(pen, INK_PLAIN, " ", GAP);
	fit_widths(self, pen->end - pen->column, widths);
	pen->skip = self->page.scroller.left;
	for (size_t i = 0; i < keys->count; i++) {
		const char *text = row ? row->cells[i].text : sort_key_heading(keys->items[i]);
		SCOPED(buffer_deinit) struct buffer folded = { 0 };
		if (sort_key_is_function(keys->items[i]))
			text = shown_name(self, text, &folded);
		enum ink ink = !row			    ? INK_BOLD :
			       keys->items[i] == KEY_REASON ? INK_ACCENT :
							      INK_PLAIN;
		bool last = i + 1 == keys->count;
		pen_put_field(pen, ink, text,
			      last ? pen->end - pen->column + pen->skip : widths[i]);
		pen_repeat(pen, INK_PLAIN, " ", GAP);
	}
}

static const char *fold_mark(const struct outline_line *line)
{
	return !line->foldable ? "  " : line->open ? "- " : "+ ";
}

static void draw_node(const struct table_page *self, const struct outline_line *line,
		      struct pen *pen)
{
	const struct outline *outline = &self->outline;
	double percent =
		outline_percent(outline, line->node ? line->node->total.period : line->rest_period);
	if (line->continues)
		pen_repeat(pen, INK_PLAIN, " ", SHARE_WIDTH);
	else
		pen_printf(pen, ink_of_percent(percent), "%*.2f%% ", SHARE_WIDTH - 2, percent);
	if (line->kind == LINE_REST) {
		pen_printf(pen, INK_FAINT, "%u more", line->rest_count);
		return;
	}
	const struct profile_function *function = outline_function(outline, line);
	SCOPED(buffer_deinit) struct buffer folded = { 0 };
	pen_put(pen, function->cpumode == PERF_RECORD_MISC_KERNEL ? INK_SOURCE : INK_PLAIN,
		shown_name(self, function->name, &folded));
	if (function->inlined)
		pen_put(pen, INK_FAINT, INLINED_MARK);
	if (self->show_dsos && function->binary)
		pen_printf(pen, INK_FAINT, "  %s", function->binary->name);
}

static void draw_line(const struct table_page *self, const struct outline_line *line,
		      struct pen *pen)
{
	if (line->kind == LINE_ROW) {
		pen_put(pen, INK_PLAIN, fold_mark(line));
		draw_figures(self, line->row, pen);
		draw_cells(self, line->row, pen);
		return;
	}
	pen->skip = self->page.scroller.left;
	int indent = (int)MIN(line->depth + 2, (uint32_t)(pen->end + pen->skip) / 3) * INDENT;
	pen_repeat(pen, INK_PLAIN, " ", indent);
	pen_put(pen, INK_PLAIN, fold_mark(line));
	if (line->kind == LINE_CALLEES || line->kind == LINE_CALLERS)
		pen_put(pen, INK_ACCENT, line->kind == LINE_CALLEES ? "callees" : "callers");
	else
		draw_node(self, line, pen);
}

static void draw_emptiness(const struct table_page *self, int row)
{
	const struct table *table = self->outline.table;
	const struct session *session = self->page.session;
	const char *reason = "Nothing passes the filters on the command line.";
	if (table->rows.count && !self->outline.search)
		reason = "Every row is under the limit; L changes it.";
	else if (self->zooms.count)
		reason = "Nothing matches; Esc zooms out.";
	else if (session->live && session_shows_waits(session))
		reason = "No waits lately.";
	else if (session->live)
		reason = NO_LIVE_SAMPLES;
	else if (!session->profile->recording->health.samples)
		reason = "The recording has no samples; i tells more.";
	struct pen pen = pen_at(row + 1);
	pen_printf(&pen, INK_PLAIN, "  %s", reason);
}

void table_page_draw(struct page *page)
{
	const struct table_page *self = table_page_of(page);
	struct scroller *scroller = &page->scroller;
	int row = BODY_TOP;
	if (!self->hide_headings) {
		struct pen pen = pen_at(row++);
		pen_put(&pen, INK_PLAIN, "  ");
		draw_figures(self, NULL, &pen);
		draw_cells(self, NULL, &pen);
	}
	scroller_fit(scroller, self->outline.lines.count, session_body_rows() - (row - BODY_TOP));
	if (!scroller->count)
		draw_emptiness(self, row);
	for (size_t i = scroller->top; i < MIN(scroller->count, scroller->top + scroller->height);
	     i++) {
		struct pen pen = pen_at(row++);
		pen.selected = i == scroller->cursor;
		draw_line(self, &self->outline.lines.items[i], &pen);
		pen_fill(&pen, INK_PLAIN);
	}
}
