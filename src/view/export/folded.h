// Folded stacks, as flame graph tools read them: "thread;root;...;leaf WEIGHT", heaviest first.
#pragma once

#include "view/export/export_data.h"

struct folded_settings {
	bool wall; // Running and waiting together, in ns. Otherwise the main event, by period.
	bool wakers; // After a wait's frames come ";--;" and its waker's, again from the root.
};

bool folded_includes(const struct profile *profile, const struct folded_settings *settings,
		     const struct profile_event *event);
void folded_write(FILE *out, const struct profile *profile, const struct folded_settings *settings);
