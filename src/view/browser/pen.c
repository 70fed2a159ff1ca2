#include "view/browser/pen.h"

#include <curses.h>
#include <langinfo.h>
#include <limits.h>
#include <wchar.h>

#include "base/text.h"

static const struct {
	attr_t attributes;
	short colour; // 0 for none. Each ink has the colour pair of its own number.
} inks[INK_COUNT] = {
	[INK_FAINT] = { A_DIM },
	[INK_BOLD] = { A_BOLD },
	[INK_HOT] = { A_BOLD, COLOR_RED },
	[INK_WARM] = { A_NORMAL, COLOR_GREEN },
	[INK_SOURCE] = { A_NORMAL, COLOR_CYAN },
	[INK_ACCENT] = { A_NORMAL, COLOR_MAGENTA },
	[INK_WARNING] = { A_BOLD, COLOR_YELLOW },
	[INK_BAR] = { A_REVERSE },
};

enum ink ink_of_percent(double percent)
{
	return percent >= 5 ? INK_HOT : percent >= 0.5 ? INK_WARM : INK_PLAIN;
}

static bool terminal_has_utf8(void)
{
	return text_equal(nl_langinfo(CODESET), "UTF-8");
}

const char *glyph_text(enum glyph glyph)
{
	static const char *const glyphs[GLYPH_COUNT][2] = {
		[GLYPH_UP] = { "^", "↑" },	     [GLYPH_DOWN] = { "v", "↓" },
		[GLYPH_LEFT] = { "<", "←" },	     [GLYPH_RIGHT] = { ">", "→" },
		[GLYPH_ELLIPSIS] = { "~", "…" },     [GLYPH_ACROSS] = { "-", "─" },
		[GLYPH_UPRIGHT] = { "|", "│" },	     [GLYPH_TOP_LEFT] = { "+", "┌" },
		[GLYPH_TOP_RIGHT] = { "+", "┐" },    [GLYPH_BOTTOM_LEFT] = { "+", "└" },
		[GLYPH_BOTTOM_RIGHT] = { "+", "┘" },
	};
	return glyphs[glyph][terminal_has_utf8()];
}

void pen_prepare(bool colour)
{
	if (!colour || !has_colors() || start_color() != OK)
		return;
	short background = use_default_colors() == OK ? -1 : COLOR_BLACK;
	for (int ink = 0; ink < INK_COUNT; ink++)
		if (inks[ink].colour)
			init_pair((short)ink, inks[ink].colour, background);
}

struct pen pen_at(int row)
{
	return (struct pen){ .row = row, .end = COLS };
}

// Steps over one character of printable text. What the terminal cannot show becomes a '?', as do
// the marks that would make it reorder or hide its neighbours.
static wchar_t next_character(const char **text, int *width)
{
	size_t length = MAX(utf8_length(*text), 1);
	wchar_t character = (unsigned char)**text;
	if (length > 1 && (!terminal_has_utf8() ||
			   mbrtowc(&character, *text, length, &(mbstate_t){ 0 }) != length))
		character = '?';
	*text += length;
	*width = wcwidth(character);
	if (*width > 0 || (*width == 0 && (character < 0x200b || character > 0x206f)))
		return character;
	*width = 1;
	return '?';
}

static int measure_printable(const char *text)
{
	int total = 0;
	for (int width; *text && total < INT_MAX / 2; total += width)
		next_character(&text, &width);
	return total;
}

int pen_measure(const char *text)
{
	SCOPED(buffer_deinit) struct buffer printable = { 0 };
	text_put_printable(&printable, text);
	return measure_printable(buffer_text(&printable));
}

static void put_character(struct pen *pen, wchar_t character, int width)
{
	int hidden = MIN(pen->skip, width);
	pen->skip -= hidden;
	if (!hidden && !pen->skip && pen->column + width <= pen->end) {
		if (move(pen->row, pen->column) == OK)
			addnwstr(&character, 1);
		pen->column += width;
		return;
	}
	for (; hidden < width && pen->column < pen->end; hidden++) // Half of a wide one.
		mvaddch(pen->row, pen->column++, ' ');
}

// Returns the cells that it took, which are `most` at most.
static int put_cells(struct pen *pen, enum ink ink, const char *text, int most)
{
	SCOPED(buffer_deinit) struct buffer printable = { 0 };
	text_put_printable(&printable, text);
	bool coloured = inks[ink].colour && COLORS > 0 && !pen->selected;
	attr_set(pen->selected ? A_REVERSE | (inks[ink].attributes & A_BOLD) : inks[ink].attributes,
		 (short)(coloured ? ink : 0), NULL);
	int taken = 0;
	for (const char *next = buffer_text(&printable); *next && pen->column < pen->end;) {
		int width;
		wchar_t character = next_character(&next, &width);
		if (taken + width > most)
			break;
		put_character(pen, character, width);
		taken += width;
	}
	return taken;
}

void pen_put(struct pen *pen, enum ink ink, const char *text)
{
	put_cells(pen, ink, text, INT_MAX / 2);
}

void pen_printf(struct pen *pen, enum ink ink, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	SCOPED(memory_release) char *text = string_vprintf(fmt, args);
	va_end(args);
	pen_put(pen, ink, text);
}

void pen_put_field(struct pen *pen, enum ink ink, const char *text, int width)
{
	if (pen_measure(text) > width) {
		// Names such as "libz.so.1+0x4990" differ only in their ends.
		const char *plus = strrchr(text, '+');
		bool keeps_end =
			plus && text_starts_with(plus, "+0x") && pen_measure(plus) < width / 2;
		const char *end = keeps_end ? plus : "";
		width -= put_cells(pen, ink, text, width - 1 - pen_measure(end));
		width -= put_cells(pen, ink, glyph_text(GLYPH_ELLIPSIS), width);
		text = end;
	}
	width -= put_cells(pen, ink, text, width);
	pen_repeat(pen, ink, " ", width);
}

void pen_repeat(struct pen *pen, enum ink ink, const char *text, int times)
{
	SCOPED(buffer_deinit) struct buffer run = { 0 };
	for (; times > 0; times--)
		buffer_put_text(&run, text);
	pen_put(pen, ink, buffer_text(&run));
}

void pen_fill(struct pen *pen, enum ink ink)
{
	pen->skip = 0;
	pen_repeat(pen, ink, " ", pen->end - pen->column);
}
