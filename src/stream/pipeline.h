// source -> order -> machine (+ unwind) -> sample -> sink. Every command that looks at samples,
// live or from a file, runs this one loop.
#pragma once

#include "binary/binary_set.h"
#include "format/source.h"
#include "model/language_frames.h"
#include "stream/sink.h"

struct pipeline_settings {
	struct binary_settings binaries; // `live` is taken from the source.
	bool file_order; // Leave the records as they come, as `report -D` shows them.
	enum frame_choice frames;
	size_t max_frames; // As by --max-stack: callers beyond it are left out, unless it is 0.
	// Called now and then with the source's progress. May be NULL.
	void (*progress)(void *context, double fraction);
	void *progress_context;
};

// Owns the source, the machine and the binaries, so it must outlive any profile made from it.
struct pipeline;

struct pipeline *pipeline_create(struct source *source, const struct pipeline_settings *settings,
				 struct notes *notes);
void pipeline_destroy(struct pipeline *pipeline);
DEFINE_RELEASE(pipeline)

// Runs until the source ends, and counts the recording's health on the way.
struct error *pipeline_run(struct pipeline *pipeline, struct sink *sink);

struct recording *pipeline_recording(const struct pipeline *pipeline);
struct binary_set *pipeline_binaries(const struct pipeline *pipeline);
// It may be a few records ahead of the sink.
struct machine *pipeline_machine(const struct pipeline *pipeline);
const struct function_table *pipeline_functions(const struct pipeline *pipeline);
