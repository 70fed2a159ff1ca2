#include "view/browser/dialog.h"

#include "base/text.h"

enum { BORDER = 2, CONTROL_U = 21, LONGEST_ANSWER = 1024, WIDEST_TEXT = 110 };

struct box {
	const char *title;
	const string_vector *lines;
	bool is_menu;
	struct scroller scroller;
};

static void draw_edge(struct pen pen, enum glyph left, enum glyph right, const char *label)
{
	pen_printf(&pen, INK_PLAIN, "%s%s", glyph_text(left), glyph_text(GLYPH_ACROSS));
	pen.end--;
	if (*label)
		pen_printf(&pen, INK_BOLD, " %s ", label);
	pen_repeat(&pen, INK_PLAIN, glyph_text(GLYPH_ACROSS), pen.end - pen.column);
	pen.end++;
	pen_put(&pen, INK_PLAIN, glyph_text(right));
}

static void draw_line(struct pen pen, const char *text, bool selected, int skip)
{
	pen_put(&pen, INK_PLAIN, glyph_text(GLYPH_UPRIGHT));
	pen.end--;
	pen.selected = selected;
	pen_put(&pen, INK_PLAIN, " ");
	pen.skip = skip;
	pen_put(&pen, INK_PLAIN, text);
	pen_fill(&pen, INK_PLAIN);
	pen.end++;
	pen.selected = false;
	pen_put(&pen, INK_PLAIN, glyph_text(GLYPH_UPRIGHT));
}

static void draw_box(struct box *box)
{
	size_t count = box->lines->count;
	int width = pen_measure(box->title) + BORDER;
	vector_for_each(line, box->lines)
		width = MAX(width, pen_measure(*line));
	width = MIN(width + 2 * BORDER, screen_columns());
	size_t height = MIN(count, (size_t)MAX(screen_rows() - BORDER, 1));
	struct scroller *scroller = &box->scroller;
	// In a text, the cursor is the first line in sight.
	scroller_fit(scroller, box->is_menu ? count : count - height + 1, (int)height);
	size_t top = box->is_menu ? scroller->top : scroller->cursor;

	struct pen pen = { .row = MAX((screen_rows() - (int)height - BORDER) / 2, 0),
			   .column = (screen_columns() - width) / 2 };
	pen.end = pen.column + width;
	draw_edge(pen, GLYPH_TOP_LEFT, GLYPH_TOP_RIGHT, box->title);
	for (size_t i = top; i < top + height; i++) {
		pen.row++;
		draw_line(pen, box->lines->items[i], box->is_menu && i == scroller->cursor,
			  scroller->left);
	}
	pen.row++;
	draw_edge(pen, GLYPH_BOTTOM_LEFT, GLYPH_BOTTOM_RIGHT, top + height < count ? "more" : "");
}

static int show_box(struct session *session, struct box *box)
{
	session_draw(session);
	draw_box(box);
	int key = screen_read_key(session->screen, -1);
	return scroller_press(&box->scroller, key) ? PRESS_NOTHING : key;
}

int dialog_choose(struct session *session, const char *title, const string_vector *items,
		  size_t preselected)
{
	struct box box = {
		.title = title, .lines = items, .is_menu = true, .scroller.cursor = preselected
	};
	while (items->count) {
		int key = show_box(session, &box);
		if (key == PRESS_ENTER)
			return (int)box.scroller.cursor;
		if (key == 'q' || key == PRESS_ESCAPE || key == PRESS_QUIT)
			break;
	}
	return -1;
}

static void wrap_line(const char *line, size_t width, string_vector *lines)
{
	const char *indent = "";
	while (strlen(line) + strlen(indent) > width) {
		size_t length = width - strlen(indent);
		while (length > width / 2 && line[length] != ' ')
			length--;
		if (line[length] != ' ')
			break;
		vector_push(lines, string_printf("%s%.*s", indent, (int)length, line));
		line += length + 1;
		indent = "  ";
	}
	vector_push(lines, string_printf("%s%s", indent, line));
}

void dialog_show(struct session *session, const char *title, const char *text)
{
	enum { NARROWEST = 20 };
	struct box box = { title };
	for (int key = PRESS_NOTHING; key == PRESS_NOTHING;) {
		SCOPED(string_vector_deinit) string_vector lines = { 0 };
		SCOPED(memory_release) char *copy = string_copy(text);
		int width = MAX(MIN(screen_columns() - 2 * BORDER, WIDEST_TEXT), NARROWEST);
		for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
			if (*line || rest)
				wrap_line(line, (size_t)width, &lines);
		box.lines = &lines;
		key = show_box(session, &box);
	}
}

// Returns whether the key changed the answer.
static bool edit(struct buffer *answer, int key)
{
	size_t before = answer->size;
	if (key == CONTROL_U)
		answer->size = 0;
	else if (key == PRESS_BACKSPACE)
		while (answer->size && (answer->bytes[--answer->size] & 0xc0) == 0x80)
			;
	else if (key >= ' ' && key <= UINT8_MAX && answer->size < LONGEST_ANSWER)
		buffer_put_u8(answer, (uint8_t)key);
	return answer->size != before;
}

char *dialog_ask(struct page *page, const char *prompt,
		 void (*changed)(struct page *page, const char *text))
{
	SCOPED(buffer_deinit) struct buffer answer = { 0 };
	for (;;) {
		session_draw(page->session);
		struct pen pen = pen_at(screen_rows() - 1);
		pen_printf(&pen, INK_BOLD, " %s ", prompt);
		pen.skip = MAX(pen.column + pen_measure(buffer_text(&answer)) + 1 - pen.end, 0);
		pen_put(&pen, INK_PLAIN, buffer_text(&answer));
		pen_put(&pen, INK_BAR, " ");
		pen_fill(&pen, INK_PLAIN);

		int key = screen_read_key(page->session->screen, -1);
		if (key == PRESS_ENTER)
			return string_copy(buffer_text(&answer));
		if (key == PRESS_ESCAPE || key == PRESS_QUIT)
			return NULL;
		if (edit(&answer, key) && changed)
			changed(page, buffer_text(&answer));
	}
}
