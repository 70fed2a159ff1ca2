#include <errno.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "base/units.h"
#include "capture/capture.h"
#include "capture/host.h"
#include "capture/target/procfs.h"
#include "cmd/commands/trace/trace_args.h"

// The sink of a trace, live or from a file, and where it prints. A zeroed one is closed.
struct tracing {
	FILE *stream;
	const char *path;
	struct trace_lines lines;
	struct call_summary summary;
	struct call_trace *trace;
};

static void tracing_close(struct tracing *tracing)
{
	call_trace_destroy(tracing->trace);
	call_summary_deinit(&tracing->summary);
	trace_lines_deinit(&tracing->lines);
	if (tracing->stream && tracing->stream != stderr)
		error_destroy(output_stream_close(tracing->stream, tracing->path));
}

static bool wants_summary(const struct trace_args *args)
{
	return args->only_summary || args->with_summary;
}

static bool wants_lines(const struct trace_args *args)
{
	return args->with_summary || !args->only_summary;
}

// As in perf, other events take the place of the calls unless those are asked for too.
static bool wants_calls(const struct trace_args *args)
{
	const struct syscall_selection *selection = &args->syscalls.selection;
	return args->with_calls || wants_summary(args) || selection->wanted.count ||
	       selection->unwanted.count || args->syscalls.slower_than_ns ||
	       args->syscalls.only_failures ||
	       (!args->recorder.events.requests.count && !args->page_faults);
}

// `types` are of the recording's kernel, or NULL.
static struct error *tracing_open(struct tracing *tracing, struct trace_args *args,
				  const struct recording *recording, struct type_index *types)
{
	tracing->path = args->output ?: "standard error";
	struct error *err =
		args->output ? output_stream_create(args->output, NULL, &tracing->stream) : NULL;
	if (err)
		return err;
	tracing->stream = tracing->stream ?: stderr;
	args->lines.no_durations = args->trace.skips_calls && !args->page_faults;
	trace_lines_init(&tracing->lines, &args->lines, types, tracing->stream, tracing->path);
	tracing->summary.mode = args->syscalls.mode;
	struct trace_settings settings = args->trace;
	settings.syscalls = &args->syscalls;
	settings.listener = wants_lines(args) ? &tracing->lines.listener : NULL;
	settings.summary = wants_summary(args) ? &tracing->summary : NULL;
	settings.adds_up &= wants_summary(args);
	settings.with_stacks &= wants_lines(args);
	settings.min_frames = args->min_frames;
	tracing->trace = call_trace_create(&settings);
	return args->uses_formats ? trace_printer_create(recording, &tracing->lines.formats) : NULL;
}

static struct error *print_summary(struct tracing *tracing, const struct trace_args *args,
				   struct notes *notes)
{
	if (!wants_summary(args))
		return NULL;
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	call_summary_finish(&tracing->summary);
	summary_table_put(&text, &tracing->summary, &args->table);
	if (fwrite(text.bytes, 1, text.size, tracing->stream) != text.size ||
	    fflush(tracing->stream))
		return output_write_error(errno, tracing->path);
	if (tracing->summary.has_rest)
		notes_add(notes, "there were too many rows to tell apart, so some calls are under "
				 "[others]; choose fewer with -e, or use --summary-mode total");
	return NULL;
}

static void warn_of_gaps(const struct recording *recording, const struct trace_args *args,
			 struct notes *notes)
{
	uint64_t lost = health_lost_samples(&recording->health);
	bool is_exact = wants_summary(args) && !args->trace.adds_up;
	if (lost)
		notes_add(notes, "%s events were lost, so calls are missing%s; %s",
			  format_count(lost).text,
			  is_exact ? " from the list, not the summary" : "",
			  "choose fewer with -e, --duration or --failure, or add --lossless");
	else
		warn_of_health(recording, notes);
}

static struct error *check_switches(const struct trace_args *args,
				    const struct recording *recording)
{
	const char *names[] = { args->trace.switch_on, args->trace.switch_off };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		bool is_there = !names[i];
		vector_for_each(event, &recording->events)
			is_there = is_there || text_equal((*event)->name, names[i]);
		if (!is_there)
			return error_hint(error_create(0,
						       "cannot switch at '%s', which is not traced",
						       names[i]),
					  "add it with -e");
	}
	return NULL;
}

// What carries the output to the user would otherwise feed the trace of a whole machine.
static void ignore_ancestors(u32_vector *pids)
{
	struct task_stat stat;
	for (int32_t pid = getppid(); pid > 1 && procfs_read_stat(pid, pid, &stat);
	     pid = stat.parent_pid)
		vector_push(pids, pid);
}

static void plan_capture(struct trace_args *args, const struct invocation *call)
{
	struct capture_settings *capture = &args->recorder.capture;
	struct syscall_settings *syscalls = &args->syscalls;
	syscalls->lists = syscalls->with_data = wants_lines(args);
	syscalls->adds_up = wants_summary(args);
	const struct target *target = &capture->target;
	if (target_is_cpu_wide(target) || (!target_has_tasks(target) && !call->operands.count)) {
		vector_push(&syscalls->ignored_pids, getpid());
		if (wants_lines(args) && !args->output && isatty(STDERR_FILENO))
			ignore_ancestors(&syscalls->ignored_pids);
	}
	if (!args->trace.skips_calls)
		trace_capture_calls(&args->recorder, syscalls);
	if (args->page_faults)
		vector_push(&args->recorder.events.requests,
			    (struct event_request){ string_copy(args->page_faults) });
	if (!wants_lines(args))
		capture->stacks.method = STACKS_NONE;
	else if (capture->stacks.method == STACKS_LBR ||
		 (!capture->stacks.method && (args->max_frames || args->min_frames)))
		capture->stacks.method = STACKS_WHOLE;
	args->trace.with_stacks = capture->stacks.method != STACKS_NONE;
	capture->period = 1;
	capture->no_bpf_records = !args->trace.with_stacks;
	capture->extras.address = args->page_faults;
	capture->extras.cpu = true;
	capture->extras.cgroup = wants_summary(args) && syscalls->mode == SUMMARY_CGROUP;
	capture->schedule.starts_off = args->delay_ns;
	if (args->delay_ns)
		vector_push(&capture->schedule.toggles_ns, args->delay_ns);
	args->recorder.pipeline = args->input.pipeline;
	args->recorder.needs_no_kernel_names =
		args->recorder.events.requests.count == 1 && !args->trace.skips_calls;
}

static void add_group(void *summary, const struct call_group *group)
{
	call_summary_add(summary, group);
}

// A switch must be known before the command is let run.
static struct error *check_live_switches(const struct trace_args *args)
{
	if (!args->trace.switch_on && !args->trace.switch_off)
		return NULL;
	if (wants_summary(args))
		return error_hint(error_create(0, "a live summary cannot be switched on and off"),
				  "use 'dwell trace record', and give these options to 'trace -i'");
	SCOPED(events_deinit) event_vector events = { 0 };
	SCOPED(recording_release) struct recording *planned = recording_create();
	struct error *err = event_args_parse(&args->recorder.events, NULL, &events);
	vector_for_each(event, &events)
		recording_add_event(planned, &event->attr, event->name);
	return err ?: check_switches(args, planned);
}

static struct error *trace_live(struct trace_args *args, struct invocation *call)
{
	struct error *err = trace_separate_calls(&args->recorder.events, &args->syscalls, false);
	if (err || (err = check_live_switches(args)))
		return err;
	args->trace.skips_calls = !wants_calls(args);
	plan_capture(args, call);
	SCOPED(recorder_close) struct recorder recorder = { 0 };
	SCOPED(tracing_close) struct tracing tracing = { 0 };
	if ((err = recorder_open(&recorder, &args->recorder, call)))
		return err;
	struct syscall_tracer *counter = capture_syscall_tracer(recorder.capture);
	args->trace.adds_up = !counter;
	if ((err = tracing_open(&tracing, args, recorder.recording,
				&args->syscalls.catalog->types)))
		return err;
	// Calls that are chosen by how they end do not come in the order of their starts.
	if (args->syscalls.slower_than_ns || args->syscalls.only_failures)
		tracing.lines.listener.origin_ns = recorder.recording->clock.stamp_ns;
	err = recorder_run(&recorder, call_trace_as_sink(tracing.trace));
	if (err || (err = call_trace_finish(tracing.trace)))
		return err;
	recorder_settle_command(&recorder);
	if (counter && wants_summary(args))
		syscall_tracer_read_totals(counter, add_group, &tracing.summary);
	if (!(err = print_summary(&tracing, args, call->notes)))
		warn_of_gaps(recorder.recording, args, call->notes);
	return err;
}

// The events of a pipe are known only once it has been read.
static struct error *check_recording(const struct input *input, const struct trace_args *args)
{
	const struct recording *recording = input->recording;
	unsigned edges = 0;
	bool has_cgroups = false, has_others = false;
	vector_for_each(event, &recording->events) {
		edges |= call_edge_of(*event).kind;
		has_cgroups |= ((*event)->attr.sample_type & PERF_SAMPLE_CGROUP) != 0;
		has_others |= text_starts_with((*event)->name, "syscalls:");
	}
	if (edges != (EDGE_ENTRY | EDGE_EXIT) && !args->trace.skips_calls &&
	    (wants_summary(args) || !has_others))
		return error_hint(error_create(0, "%s has no system calls", input->path),
				  "record them with 'dwell trace record -- COMMAND'");
	if (wants_summary(args) && args->syscalls.mode == SUMMARY_CGROUP && !has_cgroups)
		return error_hint(error_create(0, "%s does not tell cgroups", input->path),
				  "record with 'dwell trace record --all-cgroups'");
	if (wants_summary(args) && args->syscalls.mode >= SUMMARY_FILE && !recording->dwell_version)
		return error_hint(error_create(0, "%s does not tell files or peers", input->path),
				  "record with 'dwell trace record -- COMMAND'");
	return check_switches(args, recording);
}

static struct error *refuse_live_options(const struct trace_args *args,
					 const struct invocation *call)
{
	const struct target *target = &args->recorder.capture.target;
	bool has_filter = false;
	vector_for_each(request, &args->recorder.events.requests)
		has_filter |= request->filter != NULL;
	const char *what = call->operands.count	 ? "a command" :
			   target->user		 ? "-u" :
			   target->cgroups.count ? "-G" :
			   args->delay_ns	 ? "-D" :
			   has_filter		 ? "--filter" :
						   NULL;
	return what ? error_hint(error_create(0, "-i cannot be combined with %s", what),
				 "give that to 'dwell trace record'") :
		      NULL;
}

static void list_event_globs(const struct trace_args *args, string_vector *globs)
{
	vector_for_each(request, &args->recorder.events.requests)
		text_split(request->text, ',', globs);
	text_split(args->page_faults ?: "", ',', globs);
	const struct syscall_selection *selection = &args->syscalls.selection;
	if (!globs->count && !selection->wanted.count)
		text_split("?*:?*,m??or-faults", ',', globs);
}

static struct error *trace_file(struct trace_args *args, struct invocation *call)
{
	SCOPED(input_close) struct input input = { 0 };
	struct error *err = refuse_live_options(args, call);
	if (err || (err = input_open(&input, &args->input, NULL, call)))
		return err;
	const struct host_desc *host = &input.recording->host;
	struct utsname own;
	bool is_foreign = host->arch != ARCH_UNKNOWN && host->arch != HOST_ARCH;
	bool same_kernel = !is_foreign && host->os_release && uname(&own) == 0 &&
			   text_equal(own.release, host->os_release);
	struct type_index *types = same_kernel ? &args->syscalls.catalog->types : NULL;
	if ((err = trace_separate_calls(&args->recorder.events, &args->syscalls, is_foreign)))
		return err;
	if (is_foreign)
		args->syscalls.catalog = NULL;
	SCOPED(string_vector_deinit) string_vector globs = { 0 };
	list_event_globs(args, &globs);
	args->trace.skips_calls = !wants_calls(args);
	args->trace.events = &globs;
	args->trace.target = &args->recorder.capture.target;
	args->trace.adds_up = args->trace.with_stacks = true;
	if (input.recording->events.count && (err = check_recording(&input, args)))
		return err;
	SCOPED(tracing_close) struct tracing tracing = { 0 };
	if ((err = tracing_open(&tracing, args, input.recording, types)))
		return err;
	err = pipeline_run(input.pipeline, call_trace_as_sink(tracing.trace));
	if ((err = error_first(err, call_trace_finish(tracing.trace))) ||
	    (err = check_recording(&input, args)) ||
	    (err = print_summary(&tracing, args, call->notes)))
		return err;
	if (is_foreign && !input.recording->dwell_version)
		notes_add(call->notes, "%s is from another architecture, so its calls go by number",
			  input.path);
	warn_of_gaps(input.recording, args, call->notes);
	return NULL;
}

static struct error *run_record(struct invocation *call, void *parsed)
{
	struct trace_record_args *args = parsed;
	struct recorder_args *recorder = &args->record.recorder;
	SCOPED(syscall_catalog_deinit) struct syscall_catalog catalog = { 0 };
	args->syscalls.catalog = &catalog;
	args->syscalls.lists = true;
	args->syscalls.no_arguments = args->record.file.no_arguments;
	args->syscalls.no_paths = args->record.file.no_paths || args->record.file.no_arguments;
	if (recorder->capture.rate_hz || recorder->capture.period > 1)
		return error_hint(
			error_create(0, "system calls are not sampled, so -F and -c do not apply"),
			"give another event its own rate, as in -e cpu-clock/freq=99/");
	struct error *err = trace_separate_calls(&recorder->events, &args->syscalls, false);
	if (err)
		return err;
	if (recorder->capture.stacks.method == STACKS_LBR)
		recorder->capture.stacks.method = STACKS_WHOLE;
	trace_capture_calls(recorder, &args->syscalls);
	return record_command.run(call, &args->record);
}

static void deinit_record_args(void *parsed)
{
	struct trace_record_args *args = parsed;
	record_command.deinit(&args->record);
	syscall_selection_deinit(&args->syscalls.selection);
}

static const struct command_spec trace_record_command = {
	.name = "trace record",
	.summary = "Record system calls into perf.data",
	.usage = "[OPTIONS] [--] [COMMAND...]",
	.description = "Runs 'record' on system calls, with their paths and peers but without the "
		       "data that is read or written. 'trace -i' shows the file.",
	.options = trace_record_options,
	.args_size = sizeof(struct trace_record_args),
	.runs_command = true,
	.run = run_record,
	.deinit = deinit_record_args,
};

static const char *word_before_operands(const struct invocation *call)
{
	size_t count = 0;
	while (call->command_line[count])
		count++;
	return call->command_line[count - call->operands.count - 1];
}

static struct error *run_trace(struct invocation *call, void *parsed)
{
	if (text_equal(operands_first(&call->operands), "record") &&
	    !text_equal(word_before_operands(call), "--")) {
		if (!text_equal(word_before_operands(call), "trace"))
			return error_hint(error_create(0, "options came before 'record'"),
					  "write 'dwell trace record OPTIONS'");
		operands_drop_first(&call->operands);
		return command_run(&trace_record_command, call);
	}
	struct trace_args *args = parsed;
	SCOPED(syscall_catalog_deinit) struct syscall_catalog catalog = { 0 };
	args->syscalls.catalog = &catalog;
	args->input.pipeline.max_frames =
		args->max_frames ? MAX(args->max_frames, args->min_frames) : 0;
	// As in perf, what only a summary has asks for one.
	args->only_summary |=
		!args->with_summary && (args->table.with_errnos || args->table.max_rows ||
					args->syscalls.mode != SUMMARY_THREAD);
	struct error *err = args->output ? output_file_check(args->output) : NULL;
	return err ?: args->input.path ? trace_file(args, call) : trace_live(args, call);
}

static void deinit_args(void *parsed)
{
	struct trace_args *args = parsed;
	recorder_args_deinit(&args->recorder);
	syscall_selection_deinit(&args->syscalls.selection);
}

const struct command_spec trace_command = {
	.name = "trace",
	.summary = "List system calls, or add them up",
	.usage = "[OPTIONS] [--] [COMMAND...]",
	.description =
		"Shows each system call of COMMAND, of running processes or of the machine, with its "
		"arguments, the files and peers that they stand for, its result and its duration. It "
		"exits with the command's status.\n\n"
		"With -s the calls are added up in the kernel, so the counts are exact at any rate. "
		"With -i it reads a file from 'trace record', dwell's or perf's.",
	.options = trace_options,
	.args_size = sizeof(struct trace_args),
	.runs_command = true,
	.run = run_trace,
	.deinit = deinit_args,
	.subcommands = (const struct command_spec *const[]){ &trace_record_command, NULL },
};
