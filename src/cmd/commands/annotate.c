#include "base/text.h"
#include "cmd/shared/code_options.h"
#include "cmd/shared/input.h"
#include "view/annotation/report.h"
#include "view/browser/browser.h"
#include "view/health_text.h"
#include "view/records/records.h"
#include "view/text/terminal.h"

struct annotate_args {
	struct input_args input;
	struct code_style code;
	struct annotation_report report;
	const char *symbol;
	enum colour_mode colour;
	bool stdio, show_counts, show_periods, quiet, dump;
};

#define NO_DATA_TYPES "use perf to profile data types"
#define ARG(field) offsetof(struct annotate_args, field)

static const struct option_spec options[] = {
	{ 's', "symbol", ARG_STRING, ARG(symbol),
	  "Only this function, or those that have it inlined", "FUNCTION" },
	{ 'd', "dsos", ARG_NAMES, ARG(input.filter.dsos), "Only functions in these binaries" },
	{ 0, "stdio", ARG_FLAG, ARG(stdio), "Print text, also on a terminal" },
	{ 0, "stdio2", ARG_FLAG, ARG(report.text.brief),
	  "Print text as the browser has it: jumps by offset, and no zeroes" },
	{ 0, "stdio-color", ARG_CUSTOM, ARG(colour), "Colour the text: always, never or auto",
	  "WHEN", "always", true, colour_mode_parse },
	{ 'l', "print-line", ARG_FLAG, ARG(report.text.hot_lines),
	  "In text, list each function's hottest source lines with their shares" },
	{ 'P', "full-paths", ARG_FLAG, ARG(code.full_paths), "Show whole paths" },
	{ 'n', "show-nr-samples", ARG_FLAG, ARG(show_counts), "Show samples in place of shares" },
	{ 0, "show-total-period", ARG_FLAG, ARG(show_periods), "Show periods in place of shares" },
	{ 0, "group", ARG_FLAG, ARG(report.group), "Show the events of a group side by side" },
	{ 0, "percent-limit", ARG_DOUBLE, ARG(report.percent_limit),
	  "Leave out functions with a smaller share", "PERCENT" },
	{ 'q', "quiet", ARG_FLAG, ARG(quiet), "Leave out warnings" },
	{ 'D', "dump-raw-trace", ARG_FLAG, ARG(dump), "Print every record instead" },
	{ .kind = ARG_TABLE, .offset = ARG(code), .table = code_options },
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_file_options },
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_name_options },
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_filter_options },
	{ 'v', "verbose", ARG_IGNORED, 0, "Notes are always shown" },
	{ 'm', "modules", ARG_IGNORED, 0, "The symbols of modules are always loaded" },
	{ 0, "skip-missing", ARG_IGNORED, 0, "A function without code is always stepped over" },
	{ 0, "skip-empty", ARG_REFUSED, 0, "without --group, only events with samples are shown" },
	{ 0, "itrace", ARG_REFUSED, 0, "decode hardware traces with 'perf inject --itrace' first" },
	{ 0, "gtk", ARG_REFUSED, 0,
	  "'dwell export --format html' writes a page with source lines" },
	{ 0, "data-type", ARG_REFUSED, 0, NO_DATA_TYPES },
	{ 0, "code-with-type", ARG_REFUSED, 0, NO_DATA_TYPES },
	{ 0, "type-stat", ARG_REFUSED, 0, NO_DATA_TYPES },
	{ 0, "insn-stat", ARG_REFUSED, 0, NO_DATA_TYPES },
	{ 0 },
};

static struct error *explain_no_function(const struct input *input, const char *symbol)
{
	const struct profile *profile = input->profile;
	if (!input->recording->health.samples) {
		SCOPED(memory_release) char *reason = health_explain_empty(input->recording);
		return error_hint(error_create(0, "%s has no samples", input->path), "%s", reason);
	}
	if (!profile->entries.count)
		return error_create(0, "no sample in %s passes the filters", input->path);
	if (!symbol)
		return error_hint(
			error_create(0, "no sample in %s is in a known function", input->path),
			"'dwell report --health' names the files that are missing");
	struct spelling spelling = { .word = symbol };
	vector_for_each(function, &profile->functions)
		if (function->name && !text_equal(function->name, symbol))
			spelling_offer(&spelling, function->name);
	struct error *err =
		error_create(0, "no sample in %s is in '%s' itself", input->path, symbol);
	return spelling.best ? error_hint(err, "did you mean '%s'?", spelling.best) :
			       error_hint(err, "'dwell report' lists the functions that have some");
}

static struct error *browse(const struct annotate_args *args, const struct input *input,
			    sampled_function_vector *functions, struct notes *notes)
{
	struct browser_settings settings = {
		.title = input->path,
		.table = { .keys = { { KEY_DSO, KEY_SYMBOL }, 2 },
			   .group = args->report.group,
			   .order = ORDER_BY_SELF },
		.percent_limit = args->report.percent_limit,
		.code = args->code,
		.annotate = functions->items,
	};
	vector_for_each(event, &input->profile->events) {
		settings.table.event = event->desc->index;
		sampled_functions_sort(functions, input->profile, settings.table.event);
		if (functions->items[0].period)
			break;
	}
	return browser_run(input->profile, &settings, notes);
}

static struct error *print(struct annotate_args *args, const struct input *input,
			   sampled_function_vector *functions, struct notes *notes)
{
	args->report.text.style = &args->code;
	args->report.text.colour = colour_wanted(args->colour, STDOUT_FILENO);
	SCOPED(pager_stop) struct pager pager = { 0 };
	pager_start(&pager);
	return annotation_report_print(stdout, &args->report, input->profile, functions, notes);
}

static struct error *run_annotate(struct invocation *call, void *untyped_args)
{
	struct annotate_args *args = untyped_args;
	if (call->operands.count > !args->symbol)
		return command_usage_error(&annotate_command, call,
					   error_create(0, "name one function at most"));
	const char *symbol = args->symbol ?: call->operands.words[0];
	bool browsing = !args->stdio && !args->report.text.brief && browser_is_possible();
	call->quiet = args->quiet;
	args->code.sources.symfs = args->input.pipeline.binaries.symfs;
	args->code.figure = args->show_periods ? FIGURE_PERIOD :
			    args->show_counts  ? FIGURE_COUNT :
						 FIGURE_PERCENT;
	args->input.pipeline.file_order = args->dump;

	SCOPED(input_close) struct input input = { 0 };
	struct error *err = input_open(&input, &args->input, NULL, call);
	if (err || args->dump)
		return err ?: record_dump_print(stdout, input.pipeline);
	// Only dwell's own files have a language's frames, and their stacks cost little.
	bool stacks = browsing || input.recording->dwell_version;
	err = input_read_profile(&input, &(struct profile_settings){ .stacks = stacks },
				 &(struct naming){ 0 });
	if (err)
		return err;
	SCOPED(sampled_functions_deinit) sampled_function_vector functions = { 0 };
	sampled_functions_find(input.profile, symbol, &functions);
	if (!functions.count)
		return explain_no_function(&input, symbol);
	if (browsing)
		return browse(args, &input, &functions, call->notes);
	warn_of_health(input.recording, call->notes);
	return print(args, &input, &functions, call->notes);
}

const struct command_spec annotate_command = {
	.name = "annotate",
	.summary = "Show which instructions and source lines of a function took the time",
	.usage = "[OPTIONS] [FUNCTION]",
	.description =
		"Disassembles the functions that have samples, heaviest first, and gives each "
		"instruction its share under the source line that it came from. Code that was inlined "
		"counts in the function that it is part of. Source lines need a binary built with -g; "
		"the kernel needs its image. A function of Python or another language is shown as its "
		"source lines alone.\n\n"
		"On a terminal it opens the browser at the heaviest function. There, S shows the source "
		"alone with each line's share, q goes to the list of functions, and ? lists the keys.",
	.options = options,
	.args_size = sizeof(struct annotate_args),
	.run = run_annotate,
};
