// The page with one function's code. code_page.c has its keys, and code_drawing.c its looks.
#pragma once

#include "view/browser/session.h"

struct code_page {
	struct page page;
	struct listing *listing;
	struct annotation annotation;
	struct code_rows layout;
	u32_vector rows_by_instruction; // Empty while only source is shown.
	u32_vector jumped_from; // Instructions, for going back.
	char *search;
	bool only_source, addresses, places;
	bool hide_arrows, hide_line_numbers, show_jump_counts;
};

static inline struct code_page *code_page_of(struct page *page)
{
	return CONTAINER_OF(page, struct code_page, page);
}

// Appends what a row says after its figures and margins, which is also what a search looks through.
void code_page_put_row(struct buffer *out, const struct code_page *self,
		       const struct code_row *row);
void code_page_summarize(struct page *page, struct pen *pen);
void code_page_draw(struct page *page);
