// `top --stdio`: a live profile as plain text, again at each refresh.
#pragma once

#include "view/browser/browser.h"

// It shows what the browser would open with, for each event that has samples.
struct top_text {
	const struct browser_settings *settings;
	int rows; // For each event. 0: what the terminal has room for.
	uint64_t least_count; // Of a row's samples.
};

// Prints each snapshot until the pipeline ends, the output is closed, or the user enters q.
void top_text_follow(const struct top_text *text, struct live *live);
// Prints the snapshot that is waiting, if any.
void top_text_print_latest(const struct top_text *text, struct live *live);
