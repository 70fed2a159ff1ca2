// `inject -s`. The scheduler reports a delay when it ends, from whichever task is running then.
// This moves each such sample to the task that was delayed, and to the stack it switched out with.
#pragma once

#include "model/sample.h"

struct sched_merge;

struct sched_merge_counts {
	uint64_t moved, without_switch;
};

// `output` is a copy of `input`, and gets the layout that the moved samples need. Both must outlive
// the merge. It fails if the recording lacks the events.
struct error *sched_merge_create(const struct recording *input, struct recording *output,
				 struct sched_merge **out);
void sched_merge_destroy(struct sched_merge *merge);
DEFINE_RELEASE(sched_merge)

// Takes in every sample. For a delay, appends the records that replace it.
struct error *sched_merge_sample(struct sched_merge *merge, const struct sample *sample,
				 struct buffer *out);
void sched_merge_sideband(struct sched_merge *merge, const struct sideband_event *sideband);
struct sched_merge_counts sched_merge_counts(const struct sched_merge *merge);
