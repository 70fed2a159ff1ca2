// Copies a recording in time order, and adds to it on the way.
#pragma once

#include "stream/pipeline.h"
#include "stream/sched_merge.h"

struct inject_settings {
	const char *path; // "-" is standard output, in pipe mode.
	bool sampled_build_ids, all_build_ids; // Of the binaries with samples, or of all mapped.
	bool unwind; // Store call chains in place of stack copies.
	bool merge_delays; // See sched_merge.h.
};

struct inject_counts {
	uint64_t samples, build_ids;
	struct sched_merge_counts delays;
};

// Runs the pipeline. Nothing is created if the recording is not fit for the job.
struct error *inject_run(struct pipeline *pipeline, const struct inject_settings *settings,
			 struct inject_counts *counts);
