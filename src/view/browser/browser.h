// The terminal browser that `report`, `annotate` and `top` share.
#pragma once

#include "base/notes.h"
#include "view/browser/settings.h"

// Whether standard output is a terminal that can show the browser, and keys can be read.
bool browser_is_possible(void);

// Both run on the main thread until the user quits, and hold notes back meanwhile. The profile must
// be named. The live one also ends with its pipeline.
struct error *browser_run(const struct profile *profile, const struct browser_settings *settings,
			  struct notes *notes);
// It leaves the last snapshot that it showed in *shown, which starts empty.
struct error *browser_run_live(struct live *live, const struct browser_settings *settings,
			       struct notes *notes, struct snapshot *shown);
