#include "cmd/commands/trace/trace_args.h"

#include "base/text.h"
#include "base/units.h"

// The length of a list's first item. The commas in "{a,b}" and "cpu/a,b/" do not end it.
static size_t item_length(const char *list)
{
	bool in_group = false, in_terms = false;
	const char *next = list;
	for (; *next && (*next != ',' || in_group || in_terms); next++) {
		in_group = *next == '{' || (in_group && *next != '}');
		in_terms ^= *next == '/';
	}
	return next - list;
}

// `err` is left NULL for a call.
static bool is_event(const char *item, struct syscall_catalog *catalog, bool is_foreign,
		     struct error **err)
{
	if (strpbrk(item, ":/{"))
		return true;
	if (is_foreign || !(*err = syscall_pattern_check(item, catalog)))
		return false;
	SCOPED(events_deinit) event_vector events = { 0 };
	SCOPED(error_release) struct error *unknown = events_parse(item, &events);
	if (!unknown)
		error_destroy(TAKE(*err));
	return !unknown;
}

// A "!" holds for the rest of its list.
static struct error *separate_list(const char *list, struct syscall_settings *syscalls,
				   bool is_foreign, struct buffer *events)
{
	struct syscall_selection *selection = &syscalls->selection;
	bool is_negated = false;
	for (bool has_more = true; has_more;) {
		list += strspn(list, " ");
		is_negated |= *list == '!';
		list += *list == '!';
		size_t length = item_length(list);
		SCOPED(memory_release) char *item = string_copy_n(list, length);
		has_more = list[length];
		list += length + 1;
		struct error *err = NULL;
		if (!*item)
			return error_hint(error_create(0, "a name is missing from the list"),
					  "write it as in read,write or '!futex'");
		if (!is_event(item, syscalls->catalog, is_foreign, &err))
			vector_push(is_negated ? &selection->unwanted : &selection->wanted,
				    TAKE(item));
		else if (is_negated)
			err = error_hint(
				error_create(0, "'%s' is an event, and follows a '!'", item),
				"give events an -e of their own");
		else
			buffer_printf(events, "%s%s", events->size ? "," : "", item);
		if (err)
			return err;
	}
	return NULL;
}

struct error *trace_separate_calls(struct event_args *events, struct syscall_settings *syscalls,
				   bool is_foreign)
{
	struct event_args kept = { .events_file = events->events_file };
	struct error *err = NULL;
	for (size_t i = 0; !err && i < events->requests.count; i++) {
		struct event_request *request = &events->requests.items[i];
		SCOPED(buffer_deinit) struct buffer rest = { 0 };
		err = error_wrap(separate_list(request->text, syscalls, is_foreign, &rest), "-e");
		if (rest.size)
			vector_push(&kept.requests,
				    (struct event_request){ string_copy(buffer_text(&rest)),
							    TAKE(request->filter) });
		else if (!err && request->filter)
			err = error_hint(
				error_create(0,
					     "--filter is for tracepoints, not for system calls"),
				"use --duration or --failure, or -e syscalls:sys_enter_NAME");
	}
	event_args_deinit(events);
	*events = kept;
	return err;
}

void trace_capture_calls(struct recorder_args *recorder, struct syscall_settings *syscalls)
{
	// The filter counts only without BPF. There dwell's own writes would feed the trace.
	SCOPED(memory_release)
	char *selected = syscall_selection_filter(&syscalls->selection, syscalls->catalog);
	SCOPED(buffer_deinit) struct buffer filter = { 0 };
	buffer_printf(&filter, "common_pid != %d", getpid());
	if (selected)
		buffer_printf(&filter, " && (%s)", selected);
	vector_push(&recorder->events.requests,
		    (struct event_request){ string_copy(CALL_ENTRY_EVENT "," CALL_EXIT_EVENT),
					    string_copy(buffer_text(&filter)) });
	recorder->capture.syscalls = syscalls;
}

static struct error *parse_summary_mode(void *field, const char *value)
{
	static const char *const names[] = {
		[SUMMARY_THREAD] = "thread", [SUMMARY_TOTAL] = "total", [SUMMARY_CGROUP] = "cgroup",
		[SUMMARY_FILE] = "file",     [SUMMARY_PEER] = "peer",
	};
	for (enum summary_mode mode = 0; mode < ARRAY_SIZE(names); mode++) {
		if (text_equal(value, names[mode])) {
			*(enum summary_mode *)field = mode;
			return NULL;
		}
	}
	return error_hint(error_create(0, "cannot add up by '%s'", value),
			  "use thread, total, cgroup, file or peer");
}

static struct error *parse_page_faults(void *field, const char *value)
{
	const char **events = field;
	*events = text_equal(value, "maj") ? "major-faults" :
		  text_equal(value, "min") ? "minor-faults" :
		  text_equal(value, "all") ? "major-faults,minor-faults" :
					     NULL;
	return *events ? NULL :
			 error_hint(error_create(0, "'%s' is not a kind of page fault", value),
				    "use maj, min or all");
}

#define CALLS(member) offsetof(struct syscall_settings, member)

static const struct option_spec choice_options[] = {
	{ 0, "duration", ARG_MILLISECONDS, CALLS(slower_than_ns),
	  "List only calls that take this long; a bare number is ms", "TIME" },
	{ 0, "failure", ARG_FLAG, CALLS(only_failures), "List only calls that fail" },
	{ 0, "filter-pids", ARG_NUMBERS, CALLS(ignored_pids), "Leave out these processes", "PIDS" },
	{ 0 },
};

static struct error *parse_selector(void *field, const char *value)
{
	struct event_args *events = field;
	vector_push(&events->requests, (struct event_request){ .text = string_copy(value) });
	return NULL;
}

static const struct option_spec selector_options[] = {
	{ 'e', "event", ARG_CUSTOM, 0,
	  "Calls, as names or globs, and other events; after a ! the calls to leave out", "LIST",
	  .parse = parse_selector },
	{ 0, "expr", ARG_CUSTOM, 0, "The same as -e", "LIST", .parse = parse_selector },
	{ .kind = ARG_TABLE, .table = event_options },
	{ 0 },
};

#define AT(member) offsetof(struct trace_args, member)
#define INCLUDE(member, options)                                            \
	{                                                                   \
		.kind = ARG_TABLE, .offset = AT(member), .table = (options) \
	}

static const struct option_spec summary_options[] = {
	{ 's', "summary", ARG_FLAG, AT(only_summary), "Only add the calls up" },
	{ 'S', "with-summary", ARG_FLAG, AT(with_summary), "List the calls, and add them up" },
	{ 0, "summary-mode", ARG_CUSTOM, AT(syscalls.mode),
	  "Add up by thread (default), total, cgroup, file or peer", "MODE",
	  .parse = parse_summary_mode },
	{ 0, "errno-summary", ARG_FLAG, AT(table.with_errnos), "Count each kind of error" },
	{ 0, "max-summary", ARG_U64, AT(table.max_rows), "At most so many rows in each table" },
	{ 0 },
};

static const struct option_spec line_options[] = {
	{ 'o', "output", ARG_PATH, AT(output),
	  "Where to write (default: standard error); - for standard output" },
	{ 'T', "time", ARG_FLAG, AT(lines.full_time),
	  "Show times since boot, not since the start" },
	{ 0, "show-cpu", ARG_FLAG, AT(lines.shows_cpu), "Show the CPU" },
	{ 0, "no-comm", ARG_FLAG, AT(lines.no_comm), "Show threads by their id alone" },
	{ 0, "max-events", ARG_U64, AT(trace.max_events), "Stop after so many calls and events" },
	{ 0, "libtraceevent_print", ARG_FLAG, AT(uses_formats),
	  "Show tracepoints as their own formats do" },
	{ 0, "max-stack", ARG_U64, AT(max_frames), "Show stacks, with at most so many frames" },
	{ 0, "min-stack", ARG_U64, AT(min_frames),
	  "Show stacks, and only what has at least so many frames" },
	{ 0, "no-inline", ARG_FLAG, AT(lines.no_inlines), "Leave inlined functions out of stacks" },
	INCLUDE(input.pipeline.frames, frame_options),
	{ 0 },
};

static const struct option_spec event_choice_options[] = {
	{ 'F', "pf", ARG_CUSTOM, AT(page_faults), "Show page faults: maj (default), min or all",
	  "KIND", .implied = "maj", .detached = true, .parse = parse_page_faults },
	{ 0, "syscalls", ARG_FLAG, AT(with_calls), "Show all calls beside -F or other events" },
	{ 'D', "delay", ARG_MILLISECONDS, AT(delay_ns), "Start after so many ms" },
	{ 0, "switch-on", ARG_STRING, AT(trace.switch_on), "Show nothing before this event",
	  "EVENT" },
	{ 0, "switch-off", ARG_STRING, AT(trace.switch_off), "Show nothing after this event",
	  "EVENT" },
	{ 0, "show-on-off-events", ARG_FLAG, AT(trace.shows_switches), "Show those two as well" },
	{ 0 },
};

static const struct option_spec perf_options[] = {
	{ 0, "bpf-summary", ARG_IGNORED,
	  .help = "Calls are added up in BPF wherever it is at hand" },
	{ 0, "force-btf", ARG_IGNORED, .help = "Structs are always shown by their BTF" },
	{ 0, "sort-events", ARG_IGNORED, .help = "Events are always in order" },
	{ 0, "proc-map-timeout", ARG_IGNORED, .help = "/proc is read as needed", "MS" },
	{ 'v', "verbose", ARG_IGNORED, .help = "What went wrong is always told" },
	{ 0, "kernel-syscall-graph", ARG_REFUSED,
	  .help = "for where a call blocks in the kernel, add -e sched:sched_switch" },
	{ 0, "sched", ARG_REFUSED, .help = "'dwell run' shows running and waiting time" },
	{ 0, "print-sample", ARG_REFUSED, .help = "use 'dwell trace record', then 'dwell script'" },
	{ 0, "tool_stats", ARG_REFUSED, .help = "names of files never come from /proc" },
	{ 0 },
};

const struct option_spec trace_options[] = {
	INCLUDE(recorder.events, selector_options),
	INCLUDE(syscalls, choice_options),
	{ .kind = ARG_TABLE, .table = summary_options },
	{ .kind = ARG_TABLE, .table = line_options },
	{ .kind = ARG_TABLE, .table = event_choice_options },
	INCLUDE(input, input_file_options),
	INCLUDE(recorder, recorder_target_options),
	INCLUDE(recorder, recorder_call_graph_options),
	INCLUDE(recorder, recorder_ring_options),
	INCLUDE(recorder, recorder_queue_options),
	{ .kind = ARG_TABLE, .table = perf_options },
	{ 0 },
};

const struct option_spec trace_record_options[] = {
	{ .kind = ARG_TABLE,
	  .offset = offsetof(struct trace_record_args, record.recorder.events),
	  .table = selector_options },
	{ .kind = ARG_TABLE,
	  .offset = offsetof(struct trace_record_args, syscalls),
	  .table = choice_options },
	{ .kind = ARG_TABLE,
	  .offset = offsetof(struct trace_record_args, record),
	  .table = record_options },
	{ 0 },
};
