// The terminal browser that `report`, `annotate` and `top` share.
#pragma once

#include "base/notes.h"
#include "profile/profile.h"

// How the browser opens. The user can change most of it with keys.
struct browser_settings {
	const char *title; // The recording's path.
	const char *sort; // As given to --sort; NULL for the default.
	bool children; // Show what a function's callees cost, too.
	bool callees_first; // Unfolding a row shows what it calls, not what calls it.
	bool show_counts, show_periods;
	double percent_limit;
};

// Whether standard output is a terminal that can show the browser, and keys can be read.
bool browser_is_possible(void);

// Runs until the user quits. The profile must be named. Notes are held back meanwhile.
struct error *browser_run(struct profile *profile, const struct browser_settings *settings,
			  struct notes *notes);
