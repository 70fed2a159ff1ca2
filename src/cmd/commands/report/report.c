#include "base/text.h"
#include "base/units.h"
#include "cmd/commands/report/report_args.h"
#include "format/file/reader.h"
#include "view/browser/browser.h"
#include "view/health_text.h"
#include "view/records/records.h"
#include "view/span_text.h"
#include "view/text/json.h"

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
			  args->latency ||
			  (args->table.sort && strstr(args->table.sort, "latency")) ||
			  args->fields || style->hierarchy || style->separator ||
			  style->graph.style == GRAPH_FLAT || style->graph.style == GRAPH_FOLDED;
	return !needs_text && browser_is_possible();
}

static struct error *show_tables(struct input *input, struct report_args *args,
				 struct invocation *call)
{
	bool browsing = wants_browser(args);
	struct error *err = report_read_profile(input, args, call, browsing);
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

static struct error *show_spans(struct input *input, bool json)
{
	struct error *err = input_require_spans(input, "--spans");
	if (err || (err = input_read_profile(
			    input, &(struct profile_settings){ .stacks = true, .timeline = true },
			    &(struct naming){ .inlines = true, .lines = true })))
		return err;
	SCOPED(span_summaries_deinit) span_summary_vector summaries = { 0 };
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	spans_summarize(input->profile, &summaries);
	if (json) {
		json_open(&text, NULL, '{');
		spans_put_json(&text, input->profile, &summaries);
		json_close(&text, '}');
	} else {
		spans_put_text(&text, input->profile, &summaries);
	}
	printf("%s%s", buffer_text(&text), json ? "\n" : "");
	return NULL;
}

static struct error *check_usage(const struct report_args *args, const struct invocation *call)
{
	if (call->operands.count > 1)
		return error_hint(error_create(0, "unexpected '%s'", call->operands.words[1]),
				  "name the recording with -i");
	if (args->json && !args->health && !args->spans)
		return error_hint(error_create(0, "--json goes with --health or --spans"),
				  "for a table that scripts can read, use -t ,");
	if (args->parallelism.count && !args->parallelism.items[0])
		return error_hint(
			error_create(
				0, "--parallelism: a sample's own thread counts, so it is never 0"),
			"give numbers of threads from 1, as in 1-2");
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
	if (args->spans)
		return show_spans(&input, args->json);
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
