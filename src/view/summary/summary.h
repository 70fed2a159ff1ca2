// What `run` tells when the recording is over: the answer, the hot spots, and the health.
#pragma once

#include "analysis/answer/answer.h"
#include "analysis/answer/hot_spots.h"
#include "analysis/heap/heap_use.h"
#include "analysis/spans/spans.h"
#include "base/buffer.h"

// It must not be moved.
struct summary {
	const struct profile *profile;
	struct answer bottleneck;
	struct hot_spots spots;
	string_vector answer; // One for each conclusion, or else why there is none.
	span_summary_vector spans;
	struct heap_use heap;
	string_vector heap_answer; // Empty without --heap.
	string_vector advice; // What to do about bad health and missing names.
};

// The profile must have stacks, wakers and its timeline.
void summary_init(struct summary *summary, const struct profile *profile);
// Only its spans and its heap.
void summary_init_without_answer(struct summary *summary, const struct profile *profile);
void summary_deinit(struct summary *summary); // Usable as a guard.

// One screen. On a terminal, lines fit its width and the answer is bold. `page` is the path of
// the page, to which each sentence points.
void summary_print(FILE *out, const struct summary *summary, const char *page);
// Adds members to the JSON object that is open.
void summary_put_json(struct buffer *out, const struct summary *summary, const char *page);
