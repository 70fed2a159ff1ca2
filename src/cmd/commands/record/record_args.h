// The options of `record`. Those that it shares with `run` and `top` are in recorder.h.
#pragma once

#include "cmd/shared/recorder.h"

// When to begin a new part.
struct switching {
	uint64_t bytes, time_ns;
	bool on_signal;
};

struct record_args {
	struct recorder_args recorder;
	struct file_sink_settings file;
	struct switching switching;
	int max_files;
	const char *part_command;
	bool overwrite, stamp_name, quiet, dry_run;
	bool fill_cache, no_cache;
	int verbosity;
};

extern const struct option_spec record_options[];
