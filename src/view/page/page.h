// A profile as one HTML file that needs nothing else, and makes no network request.
#pragma once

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

// The same for several recordings, in a collection made `for_page`.
struct collection;
void page_write_collection(FILE *out, const struct collection *collection,
			   const string_vector *summary);

// Two profiles with stacks, before and after.
struct page_diff {
	const struct profile *profiles[2];
	const char *paths[2];
};

void page_write_diff(FILE *out, const struct page_diff *diff);

// Whether `path` is a regular file that dwell wrote as a page.
bool page_is_ours(const char *path);
