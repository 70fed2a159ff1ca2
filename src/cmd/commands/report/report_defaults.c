// What `report` shows where the options do not say.
#include "base/text.h"
#include "cmd/commands/report/report_args.h"
#include "profile/parallelism.h"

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

// --switch-events records the same, but scripts count on the columns that its reports have.
// In perf they have latency too, from 6.15 on.
static bool was_recorded_for_latency(const struct recording *recording)
{
	const char *perf = recording->dwell_version ? NULL : recording->host.tool_version;
	bool was = perf && strverscmp(perf, "6.15") >= 0;
	vector_for_each(word, &recording->host.command_line)
		was |= text_equal(*word, "--latency");
	return was && recording_has_switches(recording);
}

static void add_usual_shares(struct field_list *fields, const struct report_args *args,
			     const struct recording *recording)
{
	const struct table_settings *table = &args->report.table;
	bool both = !table->wall && !args->input.pipeline.file_order &&
		    was_recorded_for_latency(recording);
	static const struct {
		enum measure overhead, latency;
	} pairs[] = { { MEASURE_CHILDREN, MEASURE_LATENCY_CHILDREN },
		      { MEASURE_OVERHEAD, MEASURE_LATENCY } };
	for (size_t i = !table->children; i < ARRAY_SIZE(pairs); i++) {
		if (args->latency)
			field_list_add_measure(fields, pairs[i].latency);
		field_list_add_measure(fields, pairs[i].overhead);
		if (both)
			field_list_add_measure(fields, pairs[i].latency);
	}
}

// As in perf, a --sort that names latency has the shares that it names, and no others.
static void add_usual_measures(struct field_list *fields, const struct field_list *sorted,
			       const struct report_args *args, const struct recording *recording,
			       const struct invocation *call)
{
	if (!field_list_has_latency(sorted))
		add_usual_shares(fields, args, recording);
	else
		for (size_t i = 0; i < sorted->count; i++)
			if (!sorted->items[i].is_key)
				field_list_add_measure(fields, sorted->items[i].id);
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
				    const struct recording *recording, const char *usual_keys)
{
	struct report_settings *report = &args->report;
	struct field_list *columns = &report->style.fields, asked = { 0 }, sorted = { 0 };
	const char *sort = args->table.sort ? args->table.sort : "+";
	const char *fields = args->fields ? args->fields : "+";
	report->exact_fields = *fields != '+';
	bool usual = *sort == '+' && (args->table.sort || !report->exact_fields);
	struct error *err = field_list_parse(&asked, usual ? usual_keys : "");
	if (err || (err = field_list_parse(&asked, sort + (*sort == '+'))) ||
	    (err = field_list_parse(&asked, args->table.parent ? "parent" : "")))
		return err;
	if (!report->exact_fields) {
		add_usual_measures(columns, &asked, args, recording, call);
		field_list_add_measure(&sorted, columns->items[0].id);
	} else if (args->latency) {
		field_list_add_measure(&sorted, MEASURE_LATENCY);
	}
	field_list_add_all(&sorted, &asked);
	if ((err = field_list_parse(columns, fields + (*fields == '+'))))
		return err;
	field_list_add_all(columns, &sorted);
	field_list_add_all(&sorted, columns);
	if (!columns->count)
		return error_create(0, "--fields names no column");
	field_list_collect_keys(&sorted, &report->table.keys);
	report->table.order = field_order(sorted.items[0]);
	report->table.by_latency =
		!sorted.items[0].is_key && measure_is_latency(sorted.items[0].id);
	// Under the word "symbol", perf has a level for IPC. Its tables of latency are matched by
	// their indent.
	report->style.spare_level = field_list_has_latency(columns) && strstr(sort, "symbol");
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

static bool needs_parallelism(const struct report_args *args)
{
	return args->parallelism.count || field_list_has_latency(&args->report.style.fields) ||
	       key_list_has(&args->report.table.keys, KEY_PARALLELISM);
}

static struct error *check_latency(const struct input *input, const struct report_args *args)
{
	if (!recording_has_switches(input->recording))
		return lacking(input, "context switches, which latency and parallelism need",
			       "--latency");
	if (args->input.pipeline.file_order)
		return error_hint(
			error_create(
				0,
				"latency and parallelism need records in the order of their times"),
			"leave out --disable-order");
	if (args->report.table.wall && field_list_has_latency(&args->report.style.fields))
		return error_hint(
			error_create(0, "--wall and latency exclude each other"),
			"--wall adds up the time of all threads, and --latency shares out the time that passed");
	return NULL;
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
	return needs_parallelism(args) ? check_latency(input, args) : NULL;
}

// The CPU modes that `kvm` was not asked to look at.
static unsigned other_side(const struct guest_args *sides)
{
	unsigned host = 1 << PERF_RECORD_MISC_KERNEL | 1 << PERF_RECORD_MISC_USER;
	unsigned guest = 1 << PERF_RECORD_MISC_GUEST_KERNEL | 1 << PERF_RECORD_MISC_GUEST_USER;
	return (sides->host ? 0 : host) | (sides->guest ? 0 : guest);
}

struct error *report_read_profile(struct input *input, struct report_args *args,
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
	table->parallelism = args->parallelism.count ? &args->parallelism : NULL;
	table->group = args->group != CHOICE_NO;
	table->all_events = args->group == CHOICE_YES && !any_event(recording, leads_group);
	struct error *err =
		choose_columns(args, call, recording, default_keys(recording, branches));
	if (err)
		return command_usage_error(&report_command, call, err);

	struct profile_settings settings = {
		.stacks = table->children || table->trees,
		.wakers = browsing && any_event(recording, event_is_wait),
		.labels.kept = needs_parallelism(args) << LABEL_PARALLELISM,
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
