// The end of the pipeline: a file, a profile, or a printer. Embed it, and use CONTAINER_OF.
#pragma once

#include "model/sample.h"

struct machine;

// All calls come from the thread that runs the pipeline, in time order. Any may be NULL. An error
// ends the run.
struct sink {
	bool wants_stacks; // Otherwise only leaves are placed, and nothing is unwound.
	bool wants_native_frames; // Whatever --frames says. A language's are still in the fields.
	bool ignores_names; // So none are loaded ahead.
	// It reads only a sample's event and record, and the fields up to the raw data. Where the
	// source allows, no others are filled, and no thread or frame is looked up.
	bool only_raw_data;
	bool done; // The sink sets this to end the run early.
	struct error *(*sample)(struct sink *sink, const struct sample *sample);
	struct error *(*sideband)(struct sink *sink, const struct sideband_event *sideband);
	// From a live source, at least ten times a second: all up to `time_ns` has been delivered,
	// and `machine` is as it was then.
	struct error *(*round)(struct sink *sink, const struct machine *machine, uint64_t time_ns);
	// From a live source: no process maps the binary any more, and it is about to be freed. If
	// this is NULL, binaries last.
	void (*forget)(void *sink, struct binary *binary);
};
