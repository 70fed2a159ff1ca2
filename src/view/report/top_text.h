// `top --stdio`: a live profile as plain text, again at each refresh.
#pragma once

#include "profile/live.h"
#include "view/report/rows.h"

struct top_text {
	const char *title;
	struct table_settings table; // For each event that has samples.
	struct row_style style; // Without `max_rows`, a screenful.
	uint64_t least_count; // Of a row's samples.
};

// Prints each snapshot until the pipeline ends, the output is closed, or the user enters q.
struct error *top_text_follow(const struct top_text *text, struct live *live);
void top_text_print(const struct top_text *text, struct snapshot *snapshot);
