// Draws one row of the screen from left to right. Text may hold any bytes and be of any length: it
// is made printable, measured in cells, and clipped.
#pragma once

#include "base/memory.h"

enum ink {
	INK_PLAIN,
	INK_FAINT,
	INK_BOLD,
	INK_HOT,
	INK_WARM,
	INK_SOURCE,
	INK_ACCENT,
	INK_WARNING,
	INK_BAR,
	INK_COUNT,
};

enum ink ink_of_percent(double percent); // On perf's scale.

// Each is one cell wide, and has an ASCII form for terminals without UTF-8.
enum glyph {
	GLYPH_UP,
	GLYPH_DOWN,
	GLYPH_LEFT,
	GLYPH_RIGHT,
	GLYPH_ELLIPSIS,
	GLYPH_ACROSS,
	GLYPH_UPRIGHT,
	GLYPH_TOP_LEFT,
	GLYPH_TOP_RIGHT,
	GLYPH_BOTTOM_LEFT,
	GLYPH_BOTTOM_RIGHT,
	GLYPH_COUNT,
};

const char *glyph_text(enum glyph glyph);

struct pen {
	int row, column;
	int end; // The first column that it must not touch.
	int skip; // This many cells of what follows are scrolled out of sight.
	bool selected; // Everything is in reverse video.
};

void pen_prepare(bool colour); // Once curses has started.

struct pen pen_at(int row); // For the whole width of the screen.
void pen_put(struct pen *pen, enum ink ink, const char *text);
void pen_printf(struct pen *pen, enum ink ink, const char *fmt, ...) PRINTF_LIKE(3, 4);
// Takes exactly `width` cells: padded, or shortened with an ellipsis.
void pen_put_field(struct pen *pen, enum ink ink, const char *text, int width);
void pen_repeat(struct pen *pen, enum ink ink, const char *text, int times);
void pen_fill(struct pen *pen, enum ink ink); // With blanks, to its end.

int pen_measure(const char *text);
