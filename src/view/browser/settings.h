// What the commands tell the browser.
#pragma once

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
