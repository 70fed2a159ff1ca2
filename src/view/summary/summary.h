// What `run` tells when the recording is over: the answer, the hot spots, and the health.
#pragma once

#include "analysis/answer/bottleneck.h"
#include "analysis/answer/hot_spots.h"
#include "base/buffer.h"

struct summary {
	const struct profile *profile;
	struct bottleneck bottleneck;
	struct hot_spots spots;
	string_vector answer; // Sentences, the most telling first.
	string_vector advice; // What to do about bad health and missing names.
};

// The profile must have stacks, wakers and its timeline.
void summary_init(struct summary *summary, const struct profile *profile);
void summary_deinit(struct summary *summary); // Usable as a guard.

// One screen. On a terminal, lines fit its width and the answer is bold.
void summary_print(FILE *out, const struct summary *summary);
// Adds members to the JSON object that is open.
void summary_put_json(struct buffer *out, const struct summary *summary);
