// The lines of `trace`: one for each call or event, and its stack below it.
#pragma once

#include "analysis/trace/call_trace.h"
#include "view/script/trace_text.h"
#include "view/trace/event_fields.h"

struct line_settings {
	bool full_time, shows_cpu, no_comm;
	bool no_durations; // There are no calls, so their column is left out.
	bool no_inlines;
};

struct trace_lines {
	struct trace_listener listener;
	struct line_settings settings;
	FILE *stream;
	const char *path; // For messages.
	struct field_printer fields;
	struct trace_printer *formats; // Or NULL. With it, a tracepoint is shown in its own words.
	struct buffer text;
};

// `types` names the values of enums in tracepoints, and may be NULL.
void trace_lines_init(struct trace_lines *lines, const struct line_settings *settings,
		      struct type_index *types, FILE *stream, const char *path);
void trace_lines_deinit(struct trace_lines *lines); // Accepts a zeroed one.
