#include <errno.h>
#include <sys/stat.h>

#include "analysis/diff/renamed.h"
#include "base/output_file.h"
#include "base/text.h"
#include "base/units.h"
#include "cmd/shared/input.h"
#include "cmd/shared/table_options.h"
#include "view/health_text.h"
#include "view/page/page.h"
#include "view/report/diff_text.h"
#include "view/text/terminal.h"

enum { STATUS_GREW = 1, STATUS_ERROR = 2 };

struct diff_args {
	struct input_args input;
	struct table_args rows;
	struct table_settings table;
	struct diff_style style;
	double fail_above; // Negative unless given.
	const char *html;
	bool quiet;
};

static struct error *parse_points(void *field, const char *value)
{
	struct error *err = parse_double(value, field);
	if (!err && !(*(double *)field >= 0))
		return error_hint(error_create(0, "'%s' is not a growth", value),
				  "give percentage points, such as 2 or 0.5");
	return err;
}

#define ARG(field) offsetof(struct diff_args, field)

static const struct option_spec diff_options[] = {
	{ 'c', "compute", ARG_CUSTOM, ARG(style.formula),
	  "What to show of each change: delta-abs (the default), delta, ratio or wdiff:W1,W2",
	  "METHOD", .parse = diff_formula_parse },
	{ 0, "fail-above", ARG_CUSTOM, ARG(fail_above),
	  "Exit with 1 if a share has grown by more than this, and by more than noise", "POINTS",
	  .parse = parse_points },
	{ 0, "html", ARG_PATH, ARG(html),
	  "Write the comparison as a page with a flame graph, in place of the text", "FILE",
	  "diff.html", true },
	{ 0, "children", ARG_FLAG, ARG(table.children),
	  "Count what a function calls as its cost too" },
	{ 0, "wall", ARG_FLAG, ARG(table.wall), "Compare running and waiting together" },
	{ .kind = ARG_TABLE, .offset = ARG(rows), .table = table_options },
	{ 0, "parent", ARG_STRING, ARG(rows.parent),
	  "The callers that the sort key 'parent' looks for", "REGEX" },
	{ 'b', "baseline-only", ARG_FLAG, ARG(style.baseline_only),
	  "Only rows that the first recording has" },
	{ 'p', "period", ARG_FLAG, ARG(style.show_periods), "Add columns of summed periods" },
	{ 'F', "formula", ARG_FLAG, ARG(style.show_formulas),
	  "Show how each change is worked out" },
	{ 'o', "order", ARG_U64, ARG(style.order),
	  "Order rows by this recording's column; the first is 0 (default: 1)" },
	{ 't', "field-separator", ARG_CUSTOM, ARG(style.separator),
	  "Put this between columns; within names it becomes a dot", "TEXT",
	  .parse = separator_parse },
	{ 'q', "quiet", ARG_FLAG, ARG(quiet), "Print only rows: no headings and no warnings" },
	{ 'f', "force", ARG_FLAG, ARG(input.pipeline.binaries.force),
	  "Read recordings and perf maps that belong to another user" },
	{ 'C', "comms", ARG_NAMES, ARG(input.filter.comms), "Only threads with these names" },
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_filter_options },
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_name_options },
	{ 'm', "modules", ARG_IGNORED, 0, "Kernel modules are always named" },
	{ 'D', "dump-raw-trace", ARG_REFUSED, 0,
	  "'dwell report -D' prints one recording's records" },
	{ 0, "cycles-hist", ARG_REFUSED, 0, "sort by symbol_from,symbol_to,cycles" },
	{ 0, "stream", ARG_REFUSED, 0, "--html compares whole stacks" },
	{ 0 },
};

// The recordings, baseline first.
struct sides {
	VECTOR(const char *) paths;
	struct input *inputs;
};

static void sides_deinit(struct sides *sides)
{
	for (size_t i = 0; sides->inputs && i < sides->paths.count; i++)
		input_close(&sides->inputs[i]);
	free(sides->inputs);
	vector_deinit(&sides->paths);
}

static void choose_paths(struct sides *sides, const struct invocation *call)
{
	bool guest = call->guest && call->guest->guest;
	if (call->operands.count < 2)
		vector_push(&sides->paths, guest ? "perf.data.host" : "perf.data.old");
	if (!call->operands.count)
		vector_push(&sides->paths, guest ? "perf.data.guest" : "perf.data");
	for (int i = 0; i < call->operands.count; i++)
		vector_push(&sides->paths, call->operands.words[i]);
	sides->inputs = memory_alloc(sides->paths.count, sizeof *sides->inputs);
}

static struct error *read_side(struct input *input, const char *path, struct diff_args *args,
			       struct invocation *call)
{
	struct profile_settings settings = { .stacks = args->table.children || args->html };
	struct naming naming = { .inlines = args->html };
	struct error *err = input_open(input, &args->input, path, call);
	if (err && err->errnum == ENOENT) // The usual hint speaks of -i.
		return error_hint(err, "name both recordings, as in 'dwell diff OLD NEW'");
	if (err || (err = table_args_read(&args->rows, input, &args->input.filter, &args->table,
					  settings, naming)))
		return err;
	// Nothing to compare must not pass for nothing having changed.
	if (!input->recording->health.samples) {
		SCOPED(memory_release) char *why = health_explain_empty(input->recording);
		return error_create(0, "%s: %s", path, why);
	}
	if (args->table.wall && !profile_waiting_event(input->profile))
		return error_hint(error_create(0, "%s has no waits", path),
				  "record with 'dwell record --off-cpu'");
	SCOPED(string_vector_deinit) string_vector warnings = { 0 };
	health_warnings(input->recording, &warnings);
	vector_for_each(warning, &warnings)
		notes_add(call->notes, "%s: %s", path, *warning);
	return NULL;
}

// One event in all recordings.
struct comparison {
	VECTOR(struct table *) tables;
	VECTOR(struct diff *) diffs; // Of each later table against the first.
};

static void comparison_deinit(struct comparison *comparison)
{
	vector_for_each(diff, &comparison->diffs)
		diff_destroy(*diff);
	vector_for_each(table, &comparison->tables)
		table_destroy(*table);
	vector_deinit(&comparison->diffs);
	vector_deinit(&comparison->tables);
}

static const struct profile_event *counterpart(const struct sides *sides, size_t side,
					       const struct profile_event *event, bool wall)
{
	const struct profile *profile = sides->inputs[side].profile;
	return !side ? event : wall ? profile->events.items : diff_find_event(profile, event->desc);
}

// The events of the baseline that have samples in every recording.
static struct error *choose_events(const struct sides *sides, bool wall, struct notes *notes,
				   u32_vector *events)
{
	SCOPED(string_vector_deinit) string_vector missing = { 0 };
	vector_for_each(event, &sides->inputs->profile->events) {
		size_t side = 1;
		while (side < sides->paths.count && counterpart(sides, side, event, wall))
			side++;
		if (!event->total_count)
			continue;
		if (side < sides->paths.count)
			vector_push(&missing,
				    string_printf("%s has no samples of '%s'",
						  sides->paths.items[side], event->desc->name));
		else if (!wall || !events->count)
			vector_push(events, event->desc->index);
	}
	if (!events->count)
		return error_hint(
			error_create(0, "%s",
				     missing.count ? missing.items[0] :
						     "no sample passes the filters"),
			"the recordings need an event in common; 'dwell evlist' lists them");
	vector_for_each(text, &missing)
		notes_add(notes, "%s", *text);
	return NULL;
}

static void compare(const struct sides *sides, struct table_settings settings, uint32_t event,
		    size_t all_diffs, struct comparison *out)
{
	const struct profile_event *first = &sides->inputs->profile->events.items[event];
	for (size_t side = 0; side < sides->paths.count; side++) {
		settings.event = counterpart(sides, side, first, settings.wall)->desc->index;
		struct table *table = table_create(sides->inputs[side].profile, &settings);
		vector_push(&out->tables, table);
		if (side)
			vector_push(&out->diffs,
				    diff_create(out->tables.items[0], table, all_diffs));
	}
}

// Why a comparison says nothing, though it would pass for no change; NULL if it does say something.
static struct error *check_filters(const struct diff *diff, const char *baseline)
{
	if (diff->before->settings.relative && !diff->before->rows.count && diff->rows.count)
		return error_hint(
			error_create(
				0,
				"no sample in %s passes the filters, so it has no relative shares",
				baseline),
			"compare with --percentage absolute");
	if (diff->rows.count)
		return NULL;
	return error_hint(error_create(0, "no sample passes the filters"),
			  "'dwell report' shows the names to filter by");
}

// Names each row that grew by more than `points`, and tells whether there was one.
static bool find_growth(const struct diff *diff, const char *path, double points,
			struct notes *notes)
{
	bool found = false;
	vector_for_each(row, &diff->rows) {
		const struct diff_verdict *verdict = &row->verdict;
		if (!verdict->real || verdict->after - verdict->before <= points)
			continue;
		SCOPED(buffer_deinit) struct buffer name = { 0 };
		diff_put_row_name(&name, diff, row);
		notes_add(notes, "%s: %s grew from %.2f%% to %.2f%%, by more than %g points", path,
			  buffer_text(&name), verdict->before, verdict->after, points);
		found = true;
	}
	return found;
}

static struct error *write_page(const struct sides *sides, const char *path, struct notes *notes)
{
	FILE *out = NULL;
	struct error *err = output_stream_create(path, NULL, &out);
	if (err)
		return err;
	page_write_diff(out,
			&(struct page_diff){
				.profiles = { sides->inputs[0].profile, sides->inputs[1].profile },
				.paths = { sides->paths.items[0], sides->paths.items[1] },
			});
	if (!(err = output_stream_close(out, path)) && !text_equal(path, "-"))
		notes_add(notes, "wrote %s", path);
	return err;
}

static struct error *check_usage(struct diff_args *args, const struct sides *sides)
{
	if (args->style.order >= sides->paths.count)
		return error_hint(error_create(0, "there is no recording %zu to order by",
					       (size_t)args->style.order),
				  "they count from 0");
	if (args->html && sides->paths.count != 2)
		return error_create(0, "--html compares two recordings");
	struct stat status;
	if (args->html && stat(args->html, &status) == 0 && S_ISREG(status.st_mode) &&
	    status.st_size && !page_is_ours(args->html))
		return error_hint(error_create(0, "%s is not a page that dwell wrote", args->html),
				  "name another file, as in --html=diff.html");
	struct error *err =
		key_list_parse(&args->table.keys, args->rows.sort ? args->rows.sort : "dso,symbol");
	return err || !args->html ? err : output_file_check(args->html);
}

static struct error *run_diff(struct invocation *call, void *parsed)
{
	struct diff_args *args = parsed;
	call->quiet = args->quiet;
	SCOPED(sides_deinit) struct sides sides = { 0 };
	choose_paths(&sides, call);
	struct error *err = check_usage(args, &sides);
	if (err)
		return command_usage_error(&diff_command, call, err);
	for (size_t i = 0; i < sides.paths.count && !err; i++)
		err = read_side(&sides.inputs[i], sides.paths.items[i], args, call);
	// A filter by binary says which ones to compare.
	for (size_t i = 1; i < sides.paths.count && !err && !args->input.filter.dsos.count; i++)
		diff_match_renamed(sides.inputs->profile, sides.inputs[i].profile, call->notes);
	SCOPED(vector_release) u32_vector events = { 0 };
	if (err || (err = choose_events(&sides, args->table.wall, call->notes, &events)) ||
	    (args->html && (err = write_page(&sides, args->html, call->notes))))
		return err;

	args->style.no_heading = args->quiet;
	args->style.colours = colour_wanted(COLOUR_AUTO, STDOUT_FILENO);
	SCOPED(pager_stop) struct pager pager = { 0 };
	if (!args->html)
		pager_start(&pager);
	size_t later = sides.paths.count - 1, emptied = 0;
	vector_for_each(event, &events) {
		SCOPED(comparison_deinit) struct comparison comparison = { 0 };
		compare(&sides, args->table, *event, events.count * later, &comparison);
		SCOPED(error_release)
		struct error *empty =
			check_filters(*vector_last(&comparison.diffs), sides.paths.items[0]);
		if (empty && ++emptied == events.count && args->fail_above >= 0)
			return TAKE(empty);
		if (empty && emptied == events.count)
			notes_add(call->notes, "%s", empty->message);
		if (!args->html) {
			fputs(event == events.items || args->quiet ? "" : "\n", stdout);
			diff_print(stdout, comparison.diffs.items, later, sides.paths.items,
				   &args->style);
			fflush(stdout);
		}
		for (size_t i = 0; i < later && args->fail_above >= 0; i++)
			if (find_growth(comparison.diffs.items[i], sides.paths.items[i + 1],
					args->fail_above, call->notes))
				call->status = STATUS_GREW;
	}
	return NULL;
}

static void deinit_diff(void *parsed)
{
	table_args_deinit(&((struct diff_args *)parsed)->rows);
}

const struct command_spec diff_command = {
	.name = "diff",
	.summary = "Compare recordings, and tell changes from noise",
	.usage = "[OPTIONS] [BASELINE [RECORDING...]]",
	.description =
		"Shows how each function's share differs from that in the baseline. Without names it compares perf.data.old and perf.data; a single name takes the place of perf.data. Functions match by name, so the program may have been rebuilt.\n\n"
		"Each change comes with its sampling error, in points, and a verdict: grew, shrank, or noise if it is within the error. The errors allow for the number of rows and for samples of unequal weight.\n\n"
		"The exit status is 0, or 1 when --fail-above finds a share that has grown, or 2 after an error.",
	.options = diff_options,
	.args_size = sizeof(struct diff_args),
	.defaults = &(const struct diff_args){ .table.merge_namesakes = true,
					       .style.order = 1,
					       .fail_above = -1 },
	.failure_status = STATUS_ERROR,
	.run = run_diff,
	.deinit = deinit_diff,
};
