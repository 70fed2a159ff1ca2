#include "cmd/commands/report/report_args.h"

#include "base/text.h"
#include "base/units.h"
#include "cmd/shared/code_options.h"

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

const struct option_spec report_options[] = {
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_file_options },
	{ 'p', "parent", ARG_STRING, ARG(table.parent),
	  "The callers that the sort key 'parent' looks for", "REGEX" },
	{ .kind = ARG_TABLE, .offset = ARG(table), .table = table_options },
	{ 'F', "fields", ARG_STRING, ARG(fields),
	  "The columns, in order: sort keys, and overhead, overhead_children, latency, latency_children, overhead_sys, overhead_us, sample, period, running, blocked, runqueue; a leading + adds to the usual ones",
	  "FIELDS" },
	{ 0, "wall", ARG_FLAG, ARG(report.table.wall),
	  "Show running and waiting in one table, by wall-clock time" },
	{ 0, "latency", ARG_FLAG, ARG(latency),
	  "Rank by latency: each sample counts for its period over the number of threads that were running" },
	{ 0, "parallelism", ARG_NUMBERS, ARG(parallelism),
	  "Only samples that were taken while so many threads were running, as in 1-2" },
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
	{ 0, "showcpuutilization", ARG_FLAG, ARG(show_modes), "The same, by its older name" },
	{ 0, "percent-limit", ARG_CUSTOM, ARG(report.style), "Leave out rows below this share",
	  "PERCENT", .parse = parse_percent_limit },
	{ 'H', "hierarchy", ARG_FLAG, ARG(report.style.hierarchy),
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
	{ 0, "spans", ARG_FLAG, ARG(spans), "Tell how long the calls that --span timed took" },
	{ 0, "json", ARG_FLAG, ARG(json), "With --health or --spans, print JSON" },
	{ 0, "stats", ARG_FLAG, ARG(stats), "Count the records of each type" },
	{ .kind = ARG_TABLE, .offset = ARG(header), .table = header_options },
	{ 'T', "threads", ARG_FLAG, ARG(thread_counts),
	  "End with each thread's counts, from 'record -s'" },
	{ 'D', "dump-raw-trace", ARG_FLAG, ARG(dump), "Print every record, as bytes and decoded" },
	{ 0, "disable-order", ARG_FLAG, ARG(input.pipeline.file_order),
	  "Take records in the order of the file, not of their times" },
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_name_options },
	{ .kind = ARG_TABLE, .offset = ARG(code), .table = code_options },
	{ 'm', "modules", ARG_IGNORED, 0, "Kernel modules are always named" },
	{ 0, "no-itrace", ARG_IGNORED, 0, "Hardware traces are always stepped over" },
	{ 0, "itrace", ARG_REFUSED, 0, NO_TRACES, "OPTIONS", "" },
	{ 0, "addr2line-style", ARG_IGNORED, 0, "dwell reads debug information by itself",
	  "STYLE" },
	{ 0, "unwind-style", ARG_IGNORED, 0, "dwell has one unwinder", "STYLE" },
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
