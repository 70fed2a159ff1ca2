// The page with the table. table_page.c has its keys, and table_drawing.c its looks.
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
	bool show_counts, show_periods, show_dsos, show_kernel_waits, hide_headings;
};

static inline struct table_page *table_page_of(struct page *page)
{
	return CONTAINER_OF(page, struct table_page, page);
}

void table_page_measure(struct table_page *self); // For a new table.
void table_page_summarize(struct page *page, struct pen *pen);
void table_page_draw(struct page *page);
