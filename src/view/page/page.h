// A profile as one HTML file that needs nothing else, and makes no network request.
#pragma once

#include "view/page/content.h"
#include "view/summary/summary.h"

// How to read the profile that page_write takes. A caller may ask for more.
extern const struct profile_settings page_profile_settings;
extern const struct naming page_naming;

struct page_settings {
	bool no_source; // Leave out the text of source files.
	const struct summary *summary; // Of the same profile: the answer, and the idle threads.
};

// A failed write shows when `out` is closed.
void page_write(FILE *out, const struct profile *profile, const struct page_settings *settings);

// The same in steps, for several recordings. Add each while it is open; `answers` is whether its
// summary's sentences speak for the whole page.
void page_content_add(struct page_content *content, const struct summary *summary, bool answers);
void page_content_write(FILE *out, const struct page_content *content);
void page_content_deinit(struct page_content *content); // Usable as a guard.

// Two profiles with stacks, before and after.
struct page_diff {
	const struct profile *profiles[2];
	const char *paths[2];
};

void page_write_diff(FILE *out, const struct page_diff *diff);

// Whether `path` is a regular file that dwell wrote as a page.
bool page_is_ours(const char *path);
