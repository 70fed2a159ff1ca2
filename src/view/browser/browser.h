// The terminal browser that `report`, `annotate` and `top` share.
#pragma once

#include "base/notes.h"
#include "profile/live.h"
#include "view/annotation/code_rows.h"

#define NO_LIVE_SAMPLES "No samples lately: the target is idle, or the event does not occur."

// How the browser opens. The user can change most of it with keys.
struct browser_settings {
	const char *title; // What is being looked at: the recording's path.
	struct table_settings table; // If its event has no samples, the first that has is shown.
	bool show_counts, show_periods;
	double percent_limit;
	struct code_style code;
	const struct sampled_function *annotate; // Open at this function's code; or NULL.
	bool zeroing; // As the live profile was told.
};

// Whether standard output is a terminal that can show the browser, and keys can be read.
bool browser_is_possible(void);

// Both run on the main thread until the user quits, and hold notes back meanwhile. The profile must
// be named. The live one also ends with its pipeline.
struct error *browser_run(const struct profile *profile, const struct browser_settings *settings,
			  struct notes *notes);
// It leaves the last snapshot that it showed in *shown, which starts empty.
struct error *browser_run_live(struct live *live, const struct browser_settings *settings,
			       struct notes *notes, struct snapshot *shown);
