// How every command opens a recording: the shared options, and a pipeline with a progress bar.
#pragma once

#include "cmd/command.h"
#include "profile/profile.h"
#include "stream/pipeline.h"
#include "view/text/progress_bar.h"

// Why the options for Intel PT and its like are refused.
#define NO_TRACES "hardware traces are not decoded; perf reads the same file"

struct input_args {
	const char *path; // NULL: standard input if that is a pipe, else perf.data.
	struct pipeline_settings pipeline;
	struct filter_settings filter;
};

// Include these with ARG_TABLE at the offset of a struct input_args.
extern const struct option_spec input_file_options[]; // -i, -f
extern const struct option_spec input_name_options[]; // --symfs, --kallsyms, --vmlinux, ...
extern const struct option_spec input_filter_options[]; // --comms, --dsos, --pid, --time, ...
// The part of input_name_options that suits a live capture, at the offset of its binary_settings.
extern const struct option_spec symbol_options[];
extern const struct option_spec frame_options[]; // At the offset of an enum frame_choice.

struct header_args {
	bool shown, alone, extended;
};
extern const struct option_spec header_options[]; // At the offset of a struct header_args.

// An open recording. A zeroed one is closed; an open one must not be moved.
struct input {
	const char *path;
	struct pipeline *pipeline;
	struct recording *recording;
	struct span_set *spans; // Or NULL.
	struct filter *filter;
	struct profile *profile; // Set by input_read_profile.
	struct progress_bar progress;
};

// `args` must outlive the input. `path` overrides the one in `args` unless it is NULL.
struct error *input_open(struct input *input, const struct input_args *args, const char *path,
			 struct invocation *call);
void input_close(struct input *input); // Usable as a guard.

// Fails unless the calls of --span are at hand, which `flag` needs.
struct error *input_require_spans(const struct input *input, const char *flag);

// Runs the pipeline. The sink applies input->filter itself, and may print as it goes.
struct error *input_read(struct input *input, struct sink *sink);
// Reads everything into input->profile, through the filter, and names its frames.
struct error *input_read_profile(struct input *input, const struct profile_settings *settings,
				 const struct naming *naming);
void input_print_header(const struct input *input, const struct header_args *args); // If asked to.

// Adds a note for each bad figure in a recording's health.
void warn_of_health(const struct recording *recording, struct notes *notes);
// The path that input_open would use.
const char *input_path(const struct input_args *args, const struct invocation *call);
// "-" if the descriptor is a pipe, else "perf.data".
const char *default_recording(int fd);

// For --slower-than. A bare number is refused, as no unit is the obvious one.
struct error *parse_slower_than(void *field, const char *value);
