#include "base/output_file.h"
#include "base/text.h"
#include "base/units.h"
#include "cmd/commands/record/record_args.h"
#include "cmd/shared/subcommands.h"
#include "cmd/shared/table_options.h"
#include "view/lock_text.h"

// A futex that really blocks takes about this long, so nearly every wait is counted by itself.
#define WAIT_THRESHOLD_NS (10 * NS_PER_US)
enum { CLOCK_RATE_HZ = 999, DEFAULT_FRAMES = 8 };

// Of `lock` and all its readers, so that an option may come before or after a reader's name.
struct lock_args {
	struct input_args input;
	struct recorder_args recorder; // For `contention -b`.
	struct lock_table_settings table;
	struct lock_style style;
	struct lock_columns key;
	const char *output;
	string_vector cgroups;
	bool live, by_thread, by_address, by_owner, by_cgroup, by_name;
};

#define ARG(field) offsetof(struct lock_args, field)

static const struct option_spec lock_options[] = {
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_file_options },
	{ 0, "output", ARG_PATH, ARG(output),
	  "Where to print the table (default: standard error, as in perf); - for standard output" },
	{ 'q', "quiet", ARG_FLAG, ARG(style.only_rows),
	  "Print only rows: no headings and no notes" },
	{ 'v', "verbose", ARG_FLAG, ARG(style.all_stacks),
	  "Print every stack of each row's waiters and holders" },
	{ 0, "vmlinux", ARG_PATH, ARG(input.pipeline.binaries.vmlinux),
	  "The profiled kernel's image" },
	{ 0, "kallsyms", ARG_PATH, ARG(input.pipeline.binaries.kallsyms),
	  "Read this in place of /proc/kallsyms" },
	{ 'D', "dump-raw-trace", ARG_REFUSED, 0, "use 'dwell script -D'" },
	{ 0 },
};

// Adds the kernel's tracepoints where they can be had, and waits for the program's own locks.
static struct error *ask_for_locks(struct recorder_args *recorder, struct notes *notes)
{
	struct capture_settings *capture = &recorder->capture;
	if (capture->rate_hz || capture->period > 1)
		return error_hint(
			error_create(0, "lock needs every wait, and so takes no -F or -c"),
			"give an event of your own a rate as in -e cpu-clock/freq=99/");
	capture->waits = true;
	capture->wait_threshold_ns = capture->wait_threshold_ns ?: WAIT_THRESHOLD_NS;
	capture->stacks.method = capture->stacks.method ?: STACKS_WHOLE;
	// The holder of a GIL is known from its samples.
	capture->default_rate_hz = CLOCK_RATE_HZ;
	if (!recorder->events.requests.count)
		subcommand_add_event(&recorder->events, "cpu-clock", NULL);
	SCOPED(events_deinit) event_vector events = { 0 };
	SCOPED(error_release) struct error *err = events_parse("lock:contention_begin", &events);
	if (err) {
		notes_add(notes,
			  "the kernel's spinlocks are left out, which take root and Linux 5.19: %s",
			  err->message);
		return NULL;
	}
	subcommand_add_event(&recorder->events, "lock:contention_begin", "fp");
	subcommand_add_event(&recorder->events, "lock:contention_end", "no");
	return NULL;
}

static struct error *record_locks(struct invocation *call, void *parsed)
{
	struct record_args *args = parsed;
	call->quiet = args->quiet;
	return ask_for_locks(&args->recorder, call->notes) ?: record_command.run(call, parsed);
}

// For help only: its words are record's.
static const struct command_spec lock_record_command = {
	.name = "lock record",
	.summary = "Record waits for the kernel's locks and the program's own",
	.usage = "[RECORD'S OPTIONS] [--] [COMMAND...]",
	.description =
		"Runs 'record' on the kernel's tracepoints for lock contention, with -g, --off-cpu and an --off-cpu-threshold of 10us. Name the target as for 'record': with a command, -p or -a.",
	.options = (const struct option_spec[]){ { 0 } },
	.runs_command = true,
};

static struct error *print_table(struct lock_args *args, struct lock_waits *waits,
				 struct notes *notes)
{
	lock_waits_finish(waits);
	if (args->key.count)
		args->table.order = args->key.items[0];
	lock_columns_add(&args->style.columns, args->table.order);
	SCOPED(lock_table_deinit) struct lock_table table = { 0 };
	lock_table_init(&table, waits, &args->table);
	FILE *out = stderr;
	struct error *err = args->output ? output_stream_create(args->output, NULL, &out) : NULL;
	if (err)
		return err;
	lock_table_print(out, &table, &args->style);
	err = args->output ? output_stream_close(out, args->output) : NULL;
	lock_table_warn(&table, notes);
	return err;
}

static struct error *check_cgroups_recorded(const struct input *input)
{
	vector_for_each(event, &input->recording->events)
		if ((*event)->attr.sample_type & PERF_SAMPLE_CGROUP)
			return NULL;
	return error_hint(
		error_create(0, "the samples in %s do not name their cgroup", input->path),
		"record with 'dwell lock record --all-cgroups'");
}

static struct error *read_file(struct lock_args *args, struct invocation *call)
{
	SCOPED(input_close) struct input input = { 0 };
	SCOPED(lock_waits_deinit) struct lock_waits waits = { 0 };
	struct error *err = input_open(&input, &args->input, NULL, call);
	if (err || (err = lock_waits_init(&waits, input.recording, input.filter, false)) ||
	    ((args->by_cgroup || args->cgroups.count) && (err = check_cgroups_recorded(&input))) ||
	    (err = input_read(&input, &waits.sink)))
		return err;
	// As in perf, but the program's locks tell only of waits.
	if (args->style.names_first && !waits.has_waits)
		args->table.order = LOCK_ACQUIRED;
	return print_table(args, &waits, call->notes);
}

static struct error *watch(struct lock_args *args, struct invocation *call)
{
	struct filter_settings *chosen = &args->input.filter;
	struct capture_settings *capture = &args->recorder.capture;
	// Here these choose the target.
	capture->target.pids = chosen->pids;
	capture->target.tids = chosen->tids;
	capture->target.cpus = chosen->cpus;
	chosen->pids = chosen->tids = chosen->cpus = (u32_vector){ 0 };
	capture->extras.cgroup = args->by_cgroup || args->cgroups.count;
	args->recorder.pipeline = args->input.pipeline;
	SCOPED(recorder_close) struct recorder recorder = { 0 };
	SCOPED(filter_release) struct filter *filter = NULL;
	SCOPED(lock_waits_deinit) struct lock_waits waits = { 0 };
	struct error *err = ask_for_locks(&args->recorder, call->notes);
	if (err || (err = recorder_open(&recorder, &args->recorder, call)) ||
	    (err = filter_create(chosen, recorder.recording, &filter)) ||
	    (err = lock_waits_init(&waits, recorder.recording, filter, true)) ||
	    (err = recorder_run(&recorder, &waits.sink)))
		return err;
	recorder_settle_command(&recorder);
	return print_table(args, &waits, call->notes);
}

static struct error *show(const struct command_spec *command, struct lock_args *args,
			  struct invocation *call)
{
	if (args->key.count > 1)
		return command_usage_error(command, call, error_create(0, "-k takes one field"));
	call->quiet = args->style.only_rows;
	vector_for_each(cgroup, &args->cgroups)
		vector_push(&args->input.filter.labels,
			    string_printf("cgroup=%s%s", **cgroup == '/' ? "" : "/", *cgroup));
	struct error *err = args->output ? output_file_check(args->output) : NULL;
	return err ?: args->live ? watch(args, call) : read_file(args, call);
}

#define FIELDS "acquired, contended, avg_wait, wait_total, wait_max"

static const struct option_spec table_choices[] = {
	{ 'k', "key", ARG_CUSTOM, ARG(key), "What to sort by: " FIELDS " or wait_min", "FIELD",
	  .parse = lock_columns_parse },
	{ 'F', "field", ARG_CUSTOM, ARG(style.columns), "The columns: any of those", "FIELDS",
	  .parse = lock_columns_parse },
	{ 'E', "entries", ARG_U64, ARG(style.max_rows), "Print at most this many rows" },
	{ 't', "threads", ARG_FLAG, ARG(by_thread), "A row for each thread that waited" },
	{ 'Y', "type-filter", ARG_CUSTOM, ARG(table.types),
	  "Only locks of these types, such as spinlock, mutex, rwsem:W or futex", "TYPES",
	  .parse = lock_types_parse },
	{ 'L', "lock-filter", ARG_NAMES, ARG(table.locks),
	  "Only locks with these names or addresses" },
	{ 'S', "callstack-filter", ARG_NAMES, ARG(table.functions),
	  "Only waits with one of these in the name of a function on their stack" },
	{ 'G', "cgroup-filter", ARG_NAMES, ARG(cgroups), "Only waits in these cgroups" },
	{ 'p', "pid", ARG_NUMBERS, ARG(input.filter.pids), "Only these processes" },
	{ 0, "tid", ARG_NUMBERS, ARG(input.filter.tids), "Only these threads" },
	{ 'C', "cpu", ARG_NUMBERS, ARG(input.filter.cpus), "Only waits on these CPUs" },
	{ 0, "max-stack", ARG_U64, ARG(style.max_frames),
	  "Print at most this many frames of a stack (default: 8; 0 for all)" },
	{ 0, "stack-skip", ARG_U64, ARG(table.skipped_frames),
	  "In the kernel, take the caller from at least this far up the stack (default: the first function outside the lock's own)" },
	{ 'x', "field-separator", ARG_CUSTOM, ARG(style.separator),
	  "Put this between columns, and print times in ns", "TEXT", .parse = separator_parse },
	{ .kind = ARG_TABLE, .offset = ARG(input.pipeline.frames), .table = frame_options },
	{ .kind = ARG_TABLE, .table = lock_options },
	{ 0 },
};

static const struct option_spec report_choices[] = {
	{ 'c', "combine-locks", ARG_FLAG, ARG(by_name),
	  "One row for the locks of one name, and for unnamed ones with one caller" },
	{ 0, "time", ARG_STRING, ARG(input.filter.time),
	  "Only waits in START,STOP (seconds), or in slices such as 10%/2", "RANGE" },
	{ .kind = ARG_TABLE, .table = table_choices },
	{ 0 },
};

static const struct command_spec lock_report_command, lock_contention_command;

static struct error *run_report(struct invocation *call, void *parsed)
{
	struct lock_args *args = parsed;
	args->style.names_first = true;
	args->table.grouping = args->by_thread ? GROUP_BY_WAITER :
			       args->by_name   ? GROUP_BY_NAME :
						 GROUP_BY_LOCK;
	if (!args->style.columns.count)
		for (enum lock_measure measure = 0; measure < LOCK_MEASURE_COUNT; measure++)
			lock_columns_add(&args->style.columns, measure);
	return show(&lock_report_command, args, call);
}

static const struct command_spec lock_report_command = {
	.name = "lock report",
	.summary = "List the locks that were waited for",
	.usage = "[OPTIONS]",
	.description =
		"Prints a row for each lock in a recording from 'lock record', 'run' or 'record -g --off-cpu'. Under each of the program's own locks come the stacks that waited for it, and those at which its holders let go.",
	.options = report_choices,
	.no_operands = true,
	.run = run_report,
};

static const struct option_spec contention_choices[] = {
	{ 'l', "lock-addr", ARG_FLAG, ARG(by_address), "A row for each lock" },
	{ 'o', "lock-owner", ARG_FLAG, ARG(by_owner),
	  "A row for each thread that held the program's locks" },
	{ 0, "lock-cgroup", ARG_FLAG, ARG(by_cgroup), "A row for each cgroup" },
	{ 'b', "use-bpf", ARG_FLAG, ARG(live),
	  "Watch a command, -p, --tid, -C or -a, and read no file" },
	{ 'a', "all-cpus", ARG_FLAG, ARG(recorder.capture.target.all_cpus),
	  "With -b, watch the whole machine" },
	{ .kind = ARG_TABLE, .table = table_choices },
	{ 'M', "map-nr-entries", ARG_IGNORED, 0, "The table grows as needed", "N" },
	{ 'J', "inject-delay", ARG_REFUSED, 0, "dwell never slows a lock down on purpose",
	  "TIME@LOCK" },
	{ 0 },
};

static struct error *check_contention(const struct lock_args *args, const struct invocation *call)
{
	if ((args->by_thread || args->by_owner) + args->by_address + args->by_cgroup > 1)
		return error_hint(
			error_create(0, "-l, --lock-cgroup and -t or -o exclude each other"),
			"give one of them");
	if (!args->live && (call->operands.count || args->recorder.capture.target.all_cpus))
		return error_hint(
			error_create(0, "%s needs -b", call->operands.count ? "a command" : "-a"),
			"add it, or use 'dwell lock record' first");
	return NULL;
}

static struct error *run_contention(struct invocation *call, void *parsed)
{
	struct lock_args *args = parsed;
	struct error *err = check_contention(args, call);
	if (err)
		return command_usage_error(&lock_contention_command, call, err);
	args->table.grouping = args->by_owner	? GROUP_BY_HOLDER :
			       args->by_thread	? GROUP_BY_WAITER :
			       args->by_address ? GROUP_BY_LOCK :
			       args->by_cgroup	? GROUP_BY_CGROUP :
						  GROUP_BY_CALLER;
	if (!args->style.columns.count)
		args->style.columns = (struct lock_columns){
			{ LOCK_CONTENDED, LOCK_TOTAL_WAIT, LOCK_LONGEST_WAIT, LOCK_AVERAGE_WAIT }, 4
		};
	return show(&lock_contention_command, args, call);
}

static const struct command_spec lock_contention_command = {
	.name = "lock contention",
	.summary = "List the code that waited for locks",
	.usage = "[OPTIONS] [-b [--] COMMAND...]",
	.description =
		"Prints a row for each function that waited for a lock, the kernel's or the program's. It reads the same recordings as 'lock report', or with -b watches a target and writes no file.",
	.options = contention_choices,
	.runs_command = true,
	.run = run_contention,
};

static struct error *run_lock(struct invocation *call, void *parsed)
{
	static const struct missing_command missing[] = {
		{ "info", "'dwell lock contention -l' lists the locks, and -t the threads" },
		{ 0 },
	};
	const struct command_spec *command = NULL;
	struct error *err = subcommand_take(&lock_command, missing, call, &command);
	if (err)
		return err;
	if (command == &lock_record_command)
		return subcommand_run_record(record_locks, call);
	if (command == &script_command)
		return subcommand_run_script(&((struct lock_args *)parsed)->input, call);
	return subcommand_run(command, call, parsed);
}

static void deinit_args(void *parsed)
{
	struct lock_args *args = parsed;
	struct target *target = &args->recorder.capture.target;
	vector_deinit(&target->pids);
	vector_deinit(&target->tids);
	vector_deinit(&target->cpus);
	string_vector_deinit(&args->input.filter.labels);
	recorder_args_deinit(&args->recorder);
}

const struct command_spec lock_command = {
	.name = "lock",
	.summary = "Tell which locks were waited for, by whom, and who held them",
	.usage = "[OPTIONS] record|report|contention|script [ARGUMENTS]",
	.description =
		"Covers the kernel's locks, as perf does, and the program's own: mutexes, the GIL and file locks. 'lock report' and 'lock contention' also read any recording of 'run'; 'lock script' is 'script'.",
	.options = lock_options,
	.args_size = sizeof(struct lock_args),
	.defaults = &(const struct lock_args){ .table.order = LOCK_TOTAL_WAIT,
					       .style.max_frames = DEFAULT_FRAMES },
	.runs_command = true,
	.run = run_lock,
	.deinit = deinit_args,
	.subcommands =
		(const struct command_spec *const[]){ &lock_record_command, &lock_report_command,
						      &lock_contention_command, &script_command,
						      NULL },
};
