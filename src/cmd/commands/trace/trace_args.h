// The options of `trace` and of `trace record`.
#pragma once

#include "analysis/trace/call_trace.h"
#include "cmd/commands/record/record_args.h"
#include "cmd/shared/input.h"
#include "view/trace/summary_table.h"
#include "view/trace/trace_lines.h"

struct trace_args {
	struct recorder_args recorder;
	struct syscall_settings syscalls;
	struct input_args input;
	struct trace_settings trace;
	struct line_settings lines;
	struct summary_table_settings table;
	const char *output;
	const char *page_faults; // The events for -F, or NULL.
	uint64_t delay_ns, max_frames, min_frames;
	bool only_summary, with_summary, with_calls, uses_formats;
};

struct trace_record_args {
	struct record_args record;
	struct syscall_settings syscalls;
};

extern const struct option_spec trace_options[], trace_record_options[];

// -e takes calls and events alike. This moves the calls from `events` to the selection. With
// `is_foreign` they are of another machine, and cannot be checked.
struct error *trace_separate_calls(struct event_args *events, struct syscall_settings *syscalls,
				   bool is_foreign);
// Has the calls captured too. `syscalls` must outlive the capture.
void trace_capture_calls(struct recorder_args *recorder, struct syscall_settings *syscalls);
