// The page with the table. table_page.c has its keys.
#pragma once

#include "view/browser/outline.h"
#include "view/browser/session.h"

enum zoom { ZOOM_THREAD, ZOOM_DSO, ZOOM_SEARCH, ZOOM_KINDS };

struct table_page {
	struct page page;
	struct outline outline;
	char *zoom_texts[ZOOM_KINDS]; // NULL where it is not zoomed.
	VECTOR(enum zoom) zooms; // In the order in which they were made.
	bool zoomed_out; // Just now, so the cursor is to stay with its row.
	int widths[KEY_COUNT]; // What the table's keys would like, by position.
	bool show_counts, show_periods, show_dsos, show_templates, hide_headings;
};

static inline struct table_page *table_page_of(struct page *page)
{
	return CONTAINER_OF(page, struct table_page, page);
}

// table_zoom.c: which rows there are, and which is under the cursor.
void table_page_reload(struct page *page);
// Each is NULL if there is none.
const struct outline_line *table_page_line(struct page *page);
const struct profile_function *table_page_function(struct page *page);
const struct profile_binary *table_page_binary(struct page *page);
// Puts the cursor on the line of that name, at the same height on the screen; else at the top.
void table_page_select(struct page *page, uint64_t name);
// Each of these three zooms out instead, if that kind of zoom is on.
void table_page_zoom_thread(struct page *page);
void table_page_zoom_binary(struct page *page);
void table_page_zoom_kernel(struct page *page);
void table_page_set_search(struct page *page, const char *text); // NULL or "" ends it.
void table_page_zoom_out(struct page *page); // Of the latest.

// table_drawing.c
void table_page_measure(struct table_page *self); // For a new table.
void table_page_summarize(struct page *page, struct pen *pen);
void table_page_draw(struct page *page);
