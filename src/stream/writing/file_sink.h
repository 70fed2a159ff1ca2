// Writes a live recording to perf.data: call chains in place of stack copies, with the names of the
// sampled functions, in one file or in parts.
#pragma once

#include "base/output_file.h"
#include "stream/pipeline.h"
#include "stream/writing/triggers.h"
#include "stream/writing/window.h"

// A part that a trigger ends is renamed to PATH.TIMESTAMP, as perf does, and can be read alone.
struct rotation {
	struct triggers triggers; // So are the samples of an event that `is_trigger`.
	bool stamps_last; // The part that the recording ends in is renamed too.
	unsigned max_files; // Older parts are removed. 0: keep all.
	// Called for each finished part. May be NULL.
	void (*finished)(void *context, const char *path);
	void *context;
	// Called when a part is due, to have open waits reported. The part ends at the first round
	// that reaches the time it returns. May be NULL.
	uint64_t (*sweep)(void *sweep_context);
	void *sweep_context;
};

struct file_sink_settings {
	const char *path; // "-" is standard output.
	const struct file_owner *owner; // Or NULL.
	// Or NULL. Gets a descriptor of the file, which the caller closes. Not for parts.
	int *kept_fd;
	int compression_level;
	bool no_arguments; // Of command lines, keep only the program's name.
	bool no_paths; // Files and sockets are left without names. `no_arguments` implies it.
	uint64_t max_bytes; // The run ends once this much is written, in all parts. 0: no limit.
	struct rotation rotation;
	// Unless its time is 0, this is a flight recorder: a part holds the latest of the
	// recording, within these limits, and nothing is written until the part ends.
	struct window_limits keep;
};

struct file_sink;

// Creates the file, keeping an earlier one as PATH.old. The events of the pipeline's recording are
// those that were opened; the file describes them without registers and stack copies.
struct error *file_sink_create(struct pipeline *pipeline, const struct file_sink_settings *settings,
			       struct notes *notes, struct file_sink **out);
void file_sink_destroy(struct file_sink *sink);
DEFINE_RELEASE(file_sink)

struct sink *file_sink_as_sink(struct file_sink *sink);
// Call it after pipeline_run, also a failed one, and once the recording's health is final.
struct error *file_sink_finish(struct file_sink *sink);

struct file_totals {
	uint64_t bytes, samples;
};
struct file_totals file_sink_totals(const struct file_sink *sink); // Of all parts so far.
