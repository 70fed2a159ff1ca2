#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#include "base/output_file.h"
#include "base/text.h"
#include "capture/count/cpu_topology.h"
#include "capture/count/metric_events.h"
#include "capture/host.h"
#include "cmd/commands/stat/stat_args.h"
#include "cmd/shared/input.h"
#include "format/file/reader.h"
#include "format/stat/stat_file.h"
#include "kernel/system/system.h"
#include "view/event_list.h"
#include "view/stat/count_report.h"

// Where rounds go: to the report, and for `stat record` to a file.
struct stat_output {
	struct count_sink sink;
	const struct stat_args *args;
	struct count_report report;
	struct buffer subject;
	struct stat_config config;
	struct stat_writer *writer; // For `stat record`.
	const struct recording *recording; // For `stat report`.
	struct notes *notes;
	struct metric_set metrics;
	metric_binding_vector bindings;
	bool is_prepared;
};

static void stat_output_deinit(struct stat_output *output)
{
	if (output->report.out && output->report.out != stderr)
		fclose(output->report.out); // Each round was flushed and checked.
	count_report_deinit(&output->report);
	buffer_deinit(&output->subject);
	stat_writer_destroy(output->writer);
	metric_bindings_deinit(&output->bindings);
	metric_set_deinit(&output->metrics);
}

static struct error *open_for_append(const char *path, FILE **out)
{
	// Links, pipes and devices, such as /dev/stderr, get the same care as without --append.
	struct stat status;
	if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return output_stream_create(path, NULL, out);
	int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	*out = fd < 0 ? NULL : fdopen(fd, "a");
	return *out ? NULL : error_create(errno, "cannot append to %s", path);
}

static struct error *open_report(const struct stat_args *args, struct count_report *report)
{
	report->path = args->output ? args->output : "the output";
	if (args->output_fd >= 0) {
		report->out = fdopen(fcntl(args->output_fd, F_DUPFD_CLOEXEC, 0), "w");
		return report->out ? NULL :
				     error_create(errno, "cannot write to descriptor %d",
						  args->output_fd);
	}
	if (!args->output || text_equal(args->output, "-")) {
		report->out = stderr;
		return NULL;
	}
	struct error *err = args->append ? open_for_append(args->output, &report->out) :
					   output_stream_create(args->output, NULL, &report->out);
	char date[32];
	if (!err && !args->json)
		fprintf(report->out, "# started on %s\n", ctime_r(&(time_t){ time(NULL) }, date));
	return err;
}

static int last_cache_level(const struct count_table *table)
{
	int last = 0;
	vector_for_each(cpu, &table->topology)
		for (int level = last + 1; level <= MAX_CACHE_LEVEL; level++)
			last = cpu->caches[level - 1] ? level : last;
	return last;
}

// Fails if the machine's description lacks what the split goes by.
static struct error *settle_split(struct stat_config *config, const struct count_table *table)
{
	if (config->split == SPLIT_CLUSTER && !table->has_clusters)
		return error_hint(error_create(0, "the clusters of these CPUs are not known"),
				  "use --per-cache=L2 or --per-die");
	if (config->split != SPLIT_CACHE)
		return NULL;
	int last = last_cache_level(table);
	config->cache_level = config->cache_level ?: last;
	if (!last)
		return error_hint(error_create(0, "the caches of these CPUs are not known"),
				  "use --per-core or --per-die");
	if (config->cache_level > last)
		return error_hint(
			error_create(0, "these CPUs have no L%d cache", config->cache_level),
			"their last is L%d", last);
	return NULL;
}

// Metrics that were not chosen before counting are chosen among those that the counts allow.
static struct error *bind_metrics(struct stat_output *output, const struct count_table *table)
{
	struct metric_request request = stat_args_metric_request(output->args);
	bool by_name = !metric_request_is_empty(&request);
	if (!by_name && !output->args->metrics_only)
		return NULL;
	if (!output->metrics.metrics.count) {
		SCOPED(metric_table_deinit) struct metric_table counts = { 0 };
		metric_table_init(&counts, table,
				  output->recording ? &output->recording->host :
						      &(struct host_desc){ 0 });
		struct error *err = metric_set_choose(&output->metrics, &request, &counts.source,
						      output->notes);
		if (err)
			return err;
	}
	metric_bindings_create(&output->metrics, table, by_name ? output->notes : NULL,
			       &output->bindings);
	if (!output->bindings.count)
		notes_add(output->notes,
			  "no metric follows from these events, so their counts are shown");
	output->report.metrics = output->bindings.count ? &output->bindings : NULL;
	return NULL;
}

// Every round has the same counters as the first.
static struct error *prepare_report(struct stat_output *output, const struct count_table *table)
{
	const struct stat_args *args = output->args;
	struct count_report *report = &output->report;
	struct error *err =
		error_first(settle_split(&output->config, table), bind_metrics(output, table));
	output->is_prepared = true;
	report->subject = buffer_text(&output->subject);
	report->layout.split = output->config.split;
	report->layout.cache_level = output->config.cache_level;
	report->layout.separator =
		args->separator && text_equal(args->separator, "\\t") ? "\t" : args->separator;
	report->layout.json = args->json;
	report->layout.group_digits = args->group_digits;
	report->layout.metrics_only = report->metrics && (args->metrics_only || args->topdown);
	report->no_scale = output->config.no_scale;
	report->has_intervals = output->config.interval_ns;
	// A file is only replaced once there is something to put in it.
	return err || report->out ? err : open_report(args, report);
}

static struct error *print_round(struct stat_output *output, const struct count_table *table,
				 const struct count_round *round)
{
	struct error *err = output->is_prepared ? NULL : prepare_report(output, table);
	return err ? err : count_report_add(&output->report, table, round);
}

static struct error *take_live_round(struct count_sink *sink, const struct count_table *table,
				     const struct count_round *round)
{
	struct stat_output *output = CONTAINER_OF(sink, struct stat_output, sink);
	struct error *err =
		output->writer ? stat_writer_put_round(output->writer, table, round) : NULL;
	return output->args->quiet ? err : error_first(err, print_round(output, table, round));
}

static void put_numbers(struct buffer *out, const char *before, const u32_vector *numbers)
{
	buffer_put_text(out, before);
	vector_for_each(number, numbers)
		buffer_printf(out, "%s%u", number > numbers->items ? "," : "", *number);
	buffer_put_u8(out, '\'');
}

static void put_words(struct buffer *out, char *const *words, size_t count)
{
	buffer_put_u8(out, '\'');
	for (size_t i = 0; i < count; i++)
		buffer_printf(out, "%s%s", i ? " " : "", words[i]);
	buffer_put_u8(out, '\'');
}

static void describe_target(struct buffer *out, const struct target *target,
			    const struct operands *command)
{
	if (target->pids.count)
		put_numbers(out, "process id '", &target->pids);
	else if (target->tids.count)
		put_numbers(out, "thread id '", &target->tids);
	else if (target->cpus.count && !target->all_cpus)
		put_numbers(out, "'CPU(s) ", &target->cpus);
	else if (target_is_cpu_wide(target))
		buffer_put_text(out, "'system wide'");
	else
		put_words(out, command->words, command->count);
}

// Sets *events to the list that they need, if any are asked for.
static struct error *choose_metrics(const struct stat_args *args, struct notes *notes,
				    struct metric_set *metrics, char **events)
{
	struct metric_request request = stat_args_metric_request(args);
	if (metric_request_is_empty(&request))
		return NULL;
	SCOPED(metric_machine_close) struct metric_machine machine = { 0 };
	struct error *err =
		metric_machine_open(&machine, args->plan.events.events_file, &args->target);
	if (!err)
		err = metric_set_choose(metrics, &request, &machine.source, notes);
	if (!err)
		*events = metric_events_list(&machine, metrics, !args->no_metric_groups);
	return err;
}

// Before the command runs, and not only when its counts are due.
static struct error *check_split(struct stat_config config)
{
	SCOPED(count_table_deinit) struct count_table table = { 0 };
	struct error *err = cpus_online(&table.cpus);
	cpu_topology_read(&table, &table.cpus, true);
	return err ? err : settle_split(&config, &table);
}

static struct error *choose_events(struct invocation *call, struct stat_args *args,
				   struct metric_set *metrics, struct event_plan *plan)
{
	struct target *target = &args->target;
	if (args->plan.cgroups.count || args->plan.each_cgroup.count)
		vector_push(&target->cgroups, string_copy("")); // The plan says which, by event.
	struct error *err = target_settle(target, call->operands.count, call->notes);
	if (err)
		return err;
	if (target_has_tasks(target) && target->cpus.count) {
		notes_add(call->notes, "PID/TID switch overriding CPU");
		target->cpus.count = 0;
	}
	args->plan.include_guest = call->guest && (call->guest->guest || !call->guest->host);
	args->plan.exclude_host = call->guest && !call->guest->host;
	SCOPED(memory_release) char *metric_events = NULL;
	if ((err = choose_metrics(args, call->notes, metrics, &metric_events)))
		return err;
	struct event_plan_settings settings = args->plan;
	settings.metric_events = metric_events;
	err = event_plan_init(plan, &settings, target_is_cpu_wide(target));
	target->all_cpus |= !target_has_tasks(target) && event_plan_is_uncore(plan);
	for (size_t i = 0; !err && args->verbosity > 1 && i < plan->events.count; i++) {
		SCOPED(buffer_deinit) struct buffer text = { 0 };
		event_attr_put(&text, &plan->events.items[i]);
		fputs(buffer_text(&text), stderr);
	}
	return err;
}

static struct error *run_in_shell(const char *option, const char *command)
{
	// NOLINTNEXTLINE(cert-env33-c): the option's purpose is to run the user's shell command.
	if (!command || system(command) == 0)
		return NULL;
	return error_create(0, "the command of %s failed: %s", option, command);
}

static struct error *repeat_runs(struct invocation *call, const struct stat_args *args,
				 struct count_sink *sink)
{
	struct error *err = NULL;
	struct count_outcome outcome = { 0 };
	for (int left = args->repeats; !err && !outcome.interrupted && (left || !args->repeats);
	     left -= left > 0) {
		err = run_in_shell("--pre", args->before);
		if (!err && args->sync)
			sync();
		if (!err)
			err = count_run(&args->run, sink, call->notes, &outcome);
		if (!err)
			err = run_in_shell("--post", args->after);
		call->status = outcome.status;
	}
	return err;
}

static struct error *count(struct invocation *call, struct stat_args *args)
{
	call->quiet = args->quiet;
	SCOPED(event_plan_deinit) struct event_plan plan = { 0 };
	SCOPED(stat_output_deinit)
	struct stat_output output = {
		.sink = { take_live_round },
		.args = args,
		.notes = call->notes,
		.config = { SPLIT_NONE, args->run.interval_ns, args->no_scale },
		.report = { .with_summary = args->summary,
			    .unstamped_summary = args->unstamped_summary,
			    .clear_screen = args->clear_screen,
			    .with_table = args->table,
			    .runs = args->repeats },
	};
	struct error *err = choose_events(call, args, &output.metrics, &plan);
	if (err)
		return err;
	output.report.layout.hide_idle = args->per_thread && args->target.all_cpus;
	err = error_first(stat_args_check(args, call->operands.count),
			  stat_args_choose_split(args, &output.config));
	if (err)
		return command_usage_error(&stat_command, call, err);
	bool by_cache = args->per_cache || args->per_cluster;
	if ((by_cache && (err = check_split(output.config))) ||
	    (args->output && !args->append && (err = output_file_check(args->output))) ||
	    (args->file && (err = output_file_check(args->file))))
		return err;
	if ((args->append || args->output_fd >= 0) && (err = open_report(args, &output.report)))
		return err;
	describe_target(&output.subject, &args->target, &call->operands);
	if (args->file) {
		struct recording *recording = recording_create();
		host_describe(&recording->host, call->command_line);
		output.writer = stat_writer_create(args->file, recording, &output.config);
	}
	args->run.command = call->operands.count ? call->operands.words : NULL;
	args->run.stdout_to_stderr = args->file && text_equal(args->file, "-");
	args->run.counters.events = &plan.events;
	args->run.counters.cgroups = &plan.cgroups;
	args->run.counters.target = &args->target;
	args->run.counters.every_thread = output.report.layout.hide_idle;
	args->run.counters.with_topology = by_cache || args->file;
	// perf wants the formats of tracepoints in a file, and stumbles over them in a pipe.
	args->run.counters.with_formats = args->file && !args->run.stdout_to_stderr;
	args->run.counters.verbose = args->verbosity;
	return repeat_runs(call, args, &output.sink);
}

static struct error *run_record(struct invocation *call, void *untyped)
{
	struct stat_args *args = untyped;
	args->file = args->file ?: default_recording(STDOUT_FILENO);
	args->quiet |= text_equal(args->file, "-");
	return count(call, args);
}

static struct error *adapt_to_file(struct stat_output *output, const struct count_table *table)
{
	struct error *err = stat_args_choose_split(output->args, &output->config);
	if (err)
		return err;
	bool has_tasks = count_table_has_tasks(table);
	enum count_split split = output->config.split;
	if (split != SPLIT_NONE && has_tasks != (split == SPLIT_THREAD))
		return error_hint(
			error_create(0, "its counts are by %s", has_tasks ? "thread" : "CPU"),
			"record with %s to split them so", has_tasks ? "-a" : "-p");
	output->config.no_scale |= output->args->no_scale;
	const string_vector *words = &output->recording->host.command_line;
	if (words->count && !output->recording->layout.pipe)
		put_words(&output->subject, words->items, words->count);
	else
		buffer_put_text(&output->subject, "'pipe'");
	return NULL;
}

static struct error *take_saved_round(struct count_sink *sink, const struct count_table *table,
				      const struct count_round *round)
{
	struct stat_output *output = CONTAINER_OF(sink, struct stat_output, sink);
	struct error *err = output->is_prepared ? NULL : adapt_to_file(output, table);
	return err ? err : print_round(output, table, round);
}

static struct error *run_report(struct invocation *call, void *untyped)
{
	const struct stat_args *args = untyped;
	const char *path = args->file ?: default_recording(STDIN_FILENO);
	SCOPED(source_release) struct source *source = NULL;
	struct error *err = reader_open(path, args->force, call->notes, &source);
	if (err)
		return err;
	SCOPED(stat_output_deinit) struct stat_output output = { { take_saved_round }, args };
	output.recording = source->recording;
	output.notes = call->notes;
	err = stat_file_read(source, &output.config, &output.sink);
	return error_wrap(err, "%s", path);
}

static void deinit(void *untyped)
{
	struct stat_args *args = untyped;
	event_args_deinit(&args->plan.events);
	string_vector_deinit(&args->plan.cgroups);
	string_vector_deinit(&args->target.cgroups);
}

static const struct command_spec record_subcommand = {
	.name = "stat record",
	.summary = "Count events, and save the counts",
	.usage = "[OPTIONS] [--] [COMMAND]",
	.description =
		"Counts as 'dwell stat' does, and also writes the counts of every CPU, thread "
		"and interval to a file that 'dwell stat report' and perf read.",
	.options = stat_record_options,
	.args_size = sizeof(struct stat_args),
	.defaults = &stat_defaults,
	.runs_command = true,
	.run = run_record,
	.deinit = deinit,
};

static const struct command_spec report_subcommand = {
	.name = "stat report",
	.summary = "Print saved counts",
	.usage = "[OPTIONS]",
	.description =
		"Prints what 'dwell stat record' or 'perf stat record' saved, split as it "
		"was then unless an option says otherwise. -M, --topdown and --metric-only work out "
		"metrics from the counts that it holds.",
	.options = stat_report_options,
	.args_size = sizeof(struct stat_args),
	.defaults = &stat_defaults,
	.no_operands = true,
	.run = run_report,
	.deinit = deinit,
};

static const struct command_spec *const subcommands[] = { &record_subcommand, &report_subcommand,
							  NULL };

// Options may stand on both sides of a subcommand, so it goes on with the same arguments.
static struct error *run_stat(struct invocation *call, void *args)
{
	const char *word = operands_first(&call->operands);
	for (const struct command_spec *const *command = subcommands; *command; command++) {
		if (word_abbreviates(word, (*command)->name + strlen("stat "))) {
			operands_drop_first(&call->operands);
			return command_run_with(*command, call, args);
		}
	}
	return count(call, args);
}

const struct command_spec stat_command = {
	.name = "stat",
	.summary = "Count events while a command, a process or the machine runs",
	.usage = "[OPTIONS] [--] [COMMAND]",
	.description =
		"Runs COMMAND, and prints on standard error how often each event occurred in it "
		"and its children. With -p, -t, -a, -C or -G it counts those instead, for as long "
		"as COMMAND runs or until Ctrl-C. The exit status is the command's.\n\n"
		"When there are more events than hardware counters they take turns. Each count is "
		"then scaled up, and followed by the share of the time for which it was counted.",
	.options = stat_options,
	.args_size = sizeof(struct stat_args),
	.defaults = &stat_defaults,
	.runs_command = true,
	.run = run_stat,
	.deinit = deinit,
	.subcommands = subcommands,
};
