#include "view/report/report.h"

#include "base/text.h"
#include "base/units.h"
#include "cmd/code_options.h"
#include "cmd/input.h"
#include "cmd/table_options.h"
#include "format/reader.h"
#include "view/browser/browser.h"
#include "view/health_text.h"
#include "view/records/records.h"
#include "view/text/terminal.h"

enum choice { CHOICE_AUTO, CHOICE_YES, CHOICE_NO };

struct report_args {
	struct input_args input;
	struct table_args table;
	struct report_settings report;
	struct code_style code;
	struct header_args header;
	const char *fields;
	enum choice group, branches, inlines;
	enum colour_mode colours;
	uint64_t max_stack;
	bool skip_empty, show_counts, show_periods, show_modes, inverted;
	bool stdio, quiet;
	bool stats, health, json, dump, thread_counts;
};

static struct error *choose_yes(void *field, const char *value)
{
	*(enum choice *)field = CHOICE_YES;
	return NULL;
}

static struct error *choose_no(void *field, const char *value)
{
	*(enum choice *)field = CHOICE_NO;
	return NULL;
}

static struct error *choose_no_graph(void *field, const char *value)
{
	return graph_settings_parse(field, "none");
}

// As in perf, it is the call graphs' threshold too.
static struct error *parse_percent_limit(void *field, const char *value)
{
	struct row_style *style = field;
	struct error *err = parse_double(value, &style->percent_limit);
	if (!err && !(style->percent_limit >= 0))
		return error_create(0, "'%s' is not a percentage", value);
	style->graph.threshold = style->percent_limit;
	return err;
}

static struct error *parse_widths(void *field, const char *value)
{
	enum { MAX_WIDTH = 4096 };
	SCOPED(string_vector_deinit) string_vector words = { 0 };
	text_split(value, ',', &words);
	vector_for_each(word, &words) {
		uint64_t width = 0;
		struct error *err = parse_u64(*word, &width);
		if (err)
			return err;
		vector_push((u32_vector *)field, MIN(width, MAX_WIDTH));
	}
	return NULL;
}

#define ARG(field) offsetof(struct report_args, field)

static const struct option_spec report_options[] = {
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_file_options },
	{ 'p', "parent", ARG_STRING, ARG(table.parent),
	  "The callers that the sort key 'parent' looks for", "REGEX" },
	{ .kind = ARG_TABLE, .offset = ARG(table), .table = table_options },
	{ 'F', "fields", ARG_STRING, ARG(fields),
	  "The columns, in order: sort keys, and overhead, overhead_children, overhead_sys, overhead_us, sample, period, running, blocked, runqueue; a leading + adds to the usual ones",
	  "FIELDS" },
	{ 0, "wall", ARG_FLAG, ARG(report.table.wall),
	  "Show running and waiting in one table, by wall-clock time" },
	{ 0, "children", ARG_FLAG, ARG(report.table.children),
	  "Count what a function calls as its cost too (the default with stacks; see --no-children)" },
	{ 'g', "call-graph", ARG_CUSTOM, ARG(report.style.graph),
	  "How to print stacks: any of graph|fractal|flat|folded|none, THRESHOLD[,LIMIT], caller|callee, function|srcline, percent|period|count",
	  "STYLE", "graph,0.5,caller", true, graph_settings_parse },
	{ 0, "no-call-graph", ARG_CUSTOM, ARG(report.style.graph), "The same as -g none",
	  .parse = choose_no_graph },
	{ 'G', "inverted", ARG_FLAG, ARG(inverted), "The same as -g caller" },
	{ 0, "inline", ARG_CUSTOM, ARG(inlines),
	  "Show inlined functions in stacks (the default, except in perf's frame-pointer recordings)",
	  .parse = choose_yes },
	{ 0, "no-inline", ARG_CUSTOM, ARG(inlines), "Leave them out", .parse = choose_no },
	{ 0, "max-stack", ARG_U64, ARG(max_stack), "Use at most this many frames of a stack" },
	{ 'n', "show-nr-samples", ARG_FLAG, ARG(show_counts), "Add a column of sample counts" },
	{ 0, "show-total-period", ARG_FLAG, ARG(show_periods), "Add a column of summed periods" },
	{ 0, "show-cpu-utilization", ARG_FLAG, ARG(show_modes),
	  "Add columns for the shares in the kernel and in user space" },
	{ 0, "percent-limit", ARG_CUSTOM, ARG(report.style), "Leave out rows below this share",
	  "PERCENT", .parse = parse_percent_limit },
	{ 0, "hierarchy", ARG_FLAG, ARG(report.style.hierarchy),
	  "Nest the rows, one level for each sort key" },
	{ 0, "group", ARG_CUSTOM, ARG(group),
	  "Show events side by side (the default for those recorded as a group)",
	  .parse = choose_yes },
	{ 0, "no-group", ARG_CUSTOM, ARG(group), "Give each event a table of its own",
	  .parse = choose_no },
	{ 'b', "branch-stack", ARG_CUSTOM, ARG(branches),
	  "Count branches in place of samples (the default where they were recorded)",
	  .parse = choose_yes },
	{ 0, "no-branch-stack", ARG_CUSTOM, ARG(branches), "Count samples even so",
	  .parse = choose_no },
	{ 'd', "dsos", ARG_NAMES, ARG(input.filter.dsos), "Only samples in these binaries" },
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_filter_options },
	{ 0, "symbol-filter", ARG_STRING, ARG(report.table.search),
	  "Only rows whose function has this in its name", "TEXT" },
	{ 'U', "hide-unresolved", ARG_FLAG, ARG(report.table.hide_unresolved),
	  "Leave out code that has no name" },
	{ 0, "skip-empty", ARG_FLAG, ARG(skip_empty),
	  "Leave out events without samples (the default; see --no-skip-empty)" },
	{ 0, "stdio", ARG_FLAG, ARG(stdio), "Print text, also on a terminal" },
	{ 0, "stdio-color", ARG_CUSTOM, ARG(colours), "Colour the text: always, never or auto",
	  "WHEN", "always", true, colour_mode_parse },
	{ 't', "field-separator", ARG_CUSTOM, ARG(report.style.separator),
	  "Put this between columns; within names it becomes a dot", "TEXT",
	  .parse = separator_parse },
	{ 'w', "column-widths", ARG_CUSTOM, ARG(report.style.widths), "Fix the columns' widths",
	  "N,...", .parse = parse_widths },
	{ 'q', "quiet", ARG_FLAG, ARG(quiet), "Print only rows: no headings and no warnings" },
	{ 0, "health", ARG_FLAG, ARG(health), "Tell how far the recording can be trusted" },
	{ 0, "json", ARG_FLAG, ARG(json), "With --health, print JSON" },
	{ 0, "stats", ARG_FLAG, ARG(stats), "Count the records of each type" },
	{ .kind = ARG_TABLE, .offset = ARG(header), .table = header_options },
	{ 'T', "threads", ARG_FLAG, ARG(thread_counts),
	  "End with each thread's counts, from 'record -s'" },
	{ 'D', "dump-raw-trace", ARG_FLAG, ARG(dump), "Print every record, as bytes and decoded" },
	{ 0, "disable-order", ARG_FLAG, ARG(input.pipeline.file_order),
	  "Take records in the order of the file, not of their times" },
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_name_options },
	{ .kind = ARG_TABLE, .offset = ARG(code), .table = code_options },
	{ 0, "tui", ARG_IGNORED, 0, "The browser opens by itself on a terminal" },
	{ 'v', "verbose", ARG_IGNORED, 0, "Notes are always shown" },
	{ 'm', "modules", ARG_IGNORED, 0, "Kernel modules are always named" },
	{ 0, "no-itrace", ARG_IGNORED, 0, "Hardware traces are always stepped over" },
	{ 0, "itrace", ARG_REFUSED, 0, NO_TRACES, "OPTIONS", "" },
	{ 0, "gtk", ARG_REFUSED, 0, "'dwell export --format html' makes a page for a browser" },
	{ 0, "tasks", ARG_REFUSED, 0, "'dwell script --show-task-events' lists them" },
	{ 0, "mmaps", ARG_REFUSED, 0, "'dwell script --show-mmap-events' lists them" },
	{ 0, "mem-mode", ARG_REFUSED, 0,
	  "'dwell script -F +addr,data_src,weight' prints accesses" },
	{ 0, "branch-history", ARG_REFUSED, 0,
	  "'dwell script -F +brstacksym' prints the branches" },
	{ 0, "total-cycles", ARG_REFUSED, 0, "sort by symbol_from,symbol_to,cycles" },
	{ 0, "stitch-lbr", ARG_REFUSED, 0,
	  "dwell never joins stacks by guessing; 'record -g' gives whole ones" },
	{ 0, "group-sort-idx", ARG_REFUSED, 0, "--no-group sorts each event by itself", "N" },
	{ 0, "show-ref-call-graph", ARG_REFUSED, 0, "each event shows its own stacks" },
	{ 0, "socket-filter", ARG_REFUSED, 0, "give that socket's CPUs to -C", "N" },
	{ 0, "switch-on", ARG_REFUSED, 0, "give the span to --time", "EVENT" },
	{ 0, "switch-off", ARG_REFUSED, 0, "give the span to --time", "EVENT" },
	{ 0, "show-on-off-events", ARG_REFUSED, 0, "give the span to --time" },
	{ 0, "samples", ARG_REFUSED, 0, "'dwell script' prints single samples", "N" },
	{ 0, "raw-trace", ARG_REFUSED, 0, "tracepoints are printed by their own formats" },
	{ 0, "pretty", ARG_REFUSED, 0, "-T has one layout", "STYLE" },
	{ 0, "ns", ARG_REFUSED, 0, "'dwell script --ns' prints times to the nanosecond" },
	{ 0, "full-source-path", ARG_REFUSED, 0,
	  "'dwell script -F +srcline --full-source-path' prints whole paths" },
	{ 0 },
};

static bool any_event(const struct recording *recording, bool (*test)(const struct event_desc *))
{
	vector_for_each(event, &recording->events)
		if (test(*event))
			return true;
	return false;
}

static bool has_branches(const struct event_desc *event)
{
	return event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK &&
	       !(event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

static bool has_stack_copies(const struct event_desc *event)
{
	return event->attr.sample_type & PERF_SAMPLE_STACK_USER;
}

static bool leads_group(const struct event_desc *event)
{
	return event->group_size > 1;
}

static bool samples_code(const struct event_desc *event)
{
	return !event->tracepoint_format;
}

static const char *default_keys(const struct recording *recording, bool branches)
{
	if (branches)
		return "comm,dso_from,symbol_from,symbol_to,cycles";
	return recording->events.count && !any_event(recording, samples_code) ? "trace" :
										"comm,dso,symbol";
}

static void add_usual_measures(struct field_list *fields, const struct report_args *args,
			       const struct invocation *call)
{
	if (args->report.table.children)
		field_list_add_measure(fields, MEASURE_CHILDREN);
	field_list_add_measure(fields, MEASURE_OVERHEAD);
	if (args->show_modes) {
		field_list_add_measure(fields, MEASURE_SYS);
		field_list_add_measure(fields, MEASURE_USER);
	}
	if (args->show_modes && call->guest && call->guest->guest) {
		field_list_add_measure(fields, MEASURE_GUEST_SYS);
		field_list_add_measure(fields, MEASURE_GUEST_USER);
	}
	if (args->show_counts)
		field_list_add_measure(fields, MEASURE_SAMPLES);
	if (args->show_periods)
		field_list_add_measure(fields, MEASURE_PERIOD);
}

// Works out the columns, the keys and the order from --sort and --fields, by perf's rules.
static struct error *choose_columns(struct report_args *args, const struct invocation *call,
				    const char *usual_keys)
{
	struct report_settings *report = &args->report;
	struct field_list *columns = &report->style.fields, sorted = { 0 };
	const char *sort = args->table.sort ? args->table.sort : "+";
	const char *fields = args->fields ? args->fields : "+";
	report->exact_fields = *fields != '+';
	if (!report->exact_fields) {
		add_usual_measures(columns, args, call);
		field_list_add_measure(&sorted, columns->items[0].id);
	}
	bool usual = *sort == '+' && (args->table.sort || !report->exact_fields);
	struct error *err = field_list_parse(&sorted, usual ? usual_keys : "");
	if (err || (err = field_list_parse(&sorted, sort + (*sort == '+'))) ||
	    (err = field_list_parse(&sorted, args->table.parent ? "parent" : "")) ||
	    (err = field_list_parse(columns, fields + (*fields == '+'))))
		return err;
	field_list_add_all(columns, &sorted);
	field_list_add_all(&sorted, columns);
	if (!columns->count)
		return error_create(0, "--fields names no column");
	field_list_collect_keys(&sorted, &report->table.keys);
	report->table.order = field_order(sorted.items[0]);
	report->style.graph.omit_first = !args->fields && text_starts_with(sort, "sym");
	return NULL;
}

static struct error *lacking(const struct input *input, const char *what, const char *flag)
{
	return error_hint(error_create(0, "%s has no %s", input->path, what),
			  "record with 'dwell record %s'", flag);
}

static bool has_branch_key(const struct key_list *keys)
{
	for (size_t i = 0; i < keys->count; i++)
		if (sort_key_is_branch(keys->items[i]))
			return true;
	return false;
}

static struct error *check_recorded(const struct input *input, const struct report_args *args,
				    bool branches)
{
	const struct table_settings *table = &args->report.table;
	if ((branches || has_branch_key(&table->keys)) &&
	    !any_event(input->recording, has_branches))
		return lacking(input, "branch stacks", "-b");
	if ((table->wall || key_list_explains_waits(&table->keys)) &&
	    !any_event(input->recording, event_is_wait))
		return lacking(input, "waits", "--off-cpu");
	if ((args->report.style.graph.asked_for || key_list_has(&table->keys, KEY_PARENT)) &&
	    !any_event(input->recording, event_has_stacks))
		return lacking(input, "stacks", "-g");
	return NULL;
}

// The CPU modes that `kvm` was not asked to look at.
static unsigned other_side(const struct guest_args *sides)
{
	unsigned host = 1 << PERF_RECORD_MISC_KERNEL | 1 << PERF_RECORD_MISC_USER;
	unsigned guest = 1 << PERF_RECORD_MISC_GUEST_KERNEL | 1 << PERF_RECORD_MISC_GUEST_USER;
	return (sides->host ? 0 : host) | (sides->guest ? 0 : guest);
}

// Settles what depends on the recording, and reads it.
static struct error *read_profile(struct input *input, struct report_args *args,
				  struct invocation *call, bool browsing)
{
	const struct recording *recording = input->recording;
	struct table_settings *table = &args->report.table;
	struct graph_settings *graph = &args->report.style.graph;
	bool branches = args->branches ? args->branches == CHOICE_YES :
					 !table->wall && any_event(recording, has_branches);
	bool stacks = !branches && any_event(recording, event_has_stacks);
	if (args->inverted || (args->report.style.hierarchy && table->children && !graph->order))
		graph->order = GRAPH_FROM_CALLER;
	table->children &= stacks && !args->report.style.hierarchy;
	table->trees = stacks && (browsing || graph->style != GRAPH_NONE);
	if (call->guest)
		table->hidden_cpumodes = other_side(call->guest);
	table->group = args->group != CHOICE_NO;
	table->all_events = args->group == CHOICE_YES && !any_event(recording, leads_group);
	struct error *err = choose_columns(args, call, default_keys(recording, branches));
	if (err)
		return command_usage_error(&report_command, call, err);

	struct profile_settings settings = {
		.stacks = table->children || table->trees,
		.wakers = browsing && any_event(recording, event_is_wait),
		.branches = branches,
	};
	// perf shows none in the stacks that the kernel walked, and scripts count on its text.
	bool inlines = args->inlines ? args->inlines == CHOICE_YES :
				       browsing || recording->dwell_version ||
					       any_event(recording, has_stack_copies);
	struct naming naming = { .inlines = settings.stacks && inlines, .lines = graph->lines };
	if ((err = check_recorded(input, args, branches)))
		return err;
	return table_args_read(&args->table, input, &args->input.filter, table, settings, naming);
}

static bool explain_if_empty(const struct input *input, struct notes *notes)
{
	vector_for_each(event, &input->profile->events)
		if (event->count)
			return false;
	if (input->recording->health.samples) {
		notes_add(notes, "none of the %s samples in %s passes the filters",
			  format_count(input->recording->health.samples).text, input->path);
		return false;
	}
	SCOPED(memory_release) char *why = health_explain_empty(input->recording);
	notes_add(notes, "%s: %s", input->path, why);
	return true;
}

// Reads the records once more, for a view that needs no more than those.
static struct error *print_counts(const struct report_args *args, const struct invocation *call,
				  struct error *(*print)(FILE *out, struct source *source))
{
	SCOPED(source_release) struct source *source = NULL;
	struct error *err = reader_open(input_path(&args->input, call),
					args->input.pipeline.binaries.force, call->notes, &source);
	return err ? err : print(stdout, source);
}

static struct error *browse(const struct input *input, const struct report_args *args,
			    struct notes *notes)
{
	struct browser_settings settings = {
		.title = input->path,
		.table = args->report.table,
		.show_counts = args->show_counts,
		.show_periods = args->show_periods,
		.percent_limit = args->report.style.percent_limit,
		.code = args->code,
	};
	settings.code.sources.symfs = args->input.pipeline.binaries.symfs;
	return browser_run(input->profile, &settings, notes);
}

static bool wants_browser(const struct report_args *args)
{
	const struct row_style *style = &args->report.style;
	bool needs_text = args->stdio || args->header.shown || args->thread_counts ||
			  args->fields || style->hierarchy || style->separator ||
			  style->graph.style == GRAPH_FLAT || style->graph.style == GRAPH_FOLDED;
	return !needs_text && browser_is_possible();
}

static struct error *show_tables(struct input *input, struct report_args *args,
				 struct invocation *call)
{
	bool browsing = wants_browser(args);
	struct error *err = read_profile(input, args, call, browsing);
	if (err)
		return err;
	bool empty = explain_if_empty(input, call->notes);
	if (browsing) {
		if (!empty && !(err = browse(input, args, call->notes)))
			warn_of_health(input->recording, call->notes);
		return err;
	}
	struct report_settings *report = &args->report;
	report->filter = &args->input.filter;
	report->show_empty = !args->skip_empty;
	report->after_header = args->header.shown;
	report->style.no_heading = args->quiet;
	report->style.colours = colour_wanted(args->colours, STDOUT_FILENO);
	SCOPED(pager_stop) struct pager pager = { 0 };
	pager_start(&pager);
	if (!empty)
		warn_of_health(input->recording, call->notes);
	input_print_header(input, &args->header);
	report_print(stdout, input->profile, report);
	return args->thread_counts ? print_counts(args, call, thread_counts_print) : NULL;
}

static struct error *show_health(struct input *input, bool json)
{
	struct error *err = input_read_profile(input, &(struct profile_settings){ .stacks = true },
					       &(struct naming){ 0 });
	if (err)
		return err;
	if (!json) {
		health_print(stdout, input->recording);
		return NULL;
	}
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	health_put_json(&text, input->recording);
	puts(buffer_text(&text));
	return NULL;
}

static struct error *check_usage(const struct report_args *args, const struct invocation *call)
{
	if (call->operands.count > 1)
		return error_hint(error_create(0, "unexpected '%s'", call->operands.words[1]),
				  "name the recording with -i");
	if (args->json && !args->health)
		return error_hint(error_create(0, "--json goes with --health"),
				  "for a table that scripts can read, use -t ,");
	if (args->thread_counts && text_equal(input_path(&args->input, call), "-"))
		return error_hint(error_create(0, "-T cannot read from a pipe"),
				  "save the recording to a file first");
	return NULL;
}

static struct error *run_report(struct invocation *call, void *parsed)
{
	struct report_args *args = parsed;
	struct error *err = check_usage(args, call);
	if (err)
		return command_usage_error(&report_command, call, err);
	if (call->operands.count)
		args->report.table.search = call->operands.words[0];
	call->quiet = args->quiet;
	args->input.pipeline.max_frames = args->max_stack;
	if (args->stats)
		return print_counts(args, call, record_counts_print);

	SCOPED(input_close) struct input input = { 0 };
	if ((err = input_open(&input, &args->input, NULL, call)))
		return err;
	if (args->health)
		return show_health(&input, args->json);
	if (!args->header.alone && !args->dump)
		return show_tables(&input, args, call);
	SCOPED(pager_stop) struct pager pager = { 0 };
	pager_start(&pager);
	input_print_header(&input, &args->header);
	return args->header.alone ? NULL : record_dump_print(stdout, input.pipeline);
}

static void deinit_report(void *parsed)
{
	struct report_args *args = parsed;
	table_args_deinit(&args->table);
	vector_deinit(&args->report.style.widths);
}

const struct command_spec report_command = {
	.name = "report",
	.summary = "Show where the time went in a recording",
	.usage = "[OPTIONS] [TEXT]",
	.description =
		"Adds up the samples of a recording, dwell's or perf's, into a table for each event: one row for each thread name, binary and function, or for the keys given to --sort. With stacks, each row also shows the cost of all that it called, and its call graph. With TEXT, only functions that have it in their names are shown.\n\n"
		"On a terminal this opens a browser, where ? lists the keys. Elsewhere, and with --stdio, it prints perf's layout.\n\n"
		"For a recording made with --off-cpu, --wall puts running and waiting in one table, and --sort reason,waker tells why threads waited and who ended each wait.",
	.options = report_options,
	.args_size = sizeof(struct report_args),
	.defaults = &(const struct report_args){ .report.table.children = true,
						 .report.style.graph = GRAPH_DEFAULTS,
						 .skip_empty = true },
	.run = run_report,
	.deinit = deinit_report,
};
