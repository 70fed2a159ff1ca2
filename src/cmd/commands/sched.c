#include "base/text.h"
#include "cmd/commands/record/record_args.h"
#include "cmd/shared/subcommands.h"
#include "view/sched/cpu_map.h"
#include "view/sched/delay_table.h"
#include "view/sched/timehist.h"
#include "view/text/terminal.h"

// Of `sched` and all its readers, so that an option may come before or after a reader's name.
struct sched_args {
	struct input_args input;
	bool verbose;
	struct delay_settings delays;
	bool holders;
	struct timehist_settings timehist;
	struct cpu_map_settings map;
};

#define ARG(field) offsetof(struct sched_args, field)

static const struct option_spec sched_options[] = {
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_file_options },
	{ 'v', "verbose", ARG_FLAG, ARG(verbose), "In 'sched map', name the thread on every line" },
	{ 'D', "dump-raw-trace", ARG_REFUSED, 0, "use 'dwell script -D'" },
	{ 0 },
};

static struct error *record_scheduler(struct invocation *call, void *parsed)
{
	static const char *const others[] = { "sched:sched_stat_runtime",
					      "sched:sched_process_fork", "sched:sched_wakeup_new",
					      "sched:sched_migrate_task", "sched:sched_waking" };
	struct recorder_args *recorder = &((struct record_args *)parsed)->recorder;
	struct target *target = &recorder->capture.target;
	if (recorder->capture.rate_hz || recorder->capture.period > 1)
		return error_hint(
			error_create(0, "sched needs every switch, and so takes no -F or -c"),
			"give an event of your own a rate as in -e cpu-clock/freq=99/");
	// A thread gets its CPU in an event of the thread that had it before.
	target->all_cpus |= !target_has_tasks(target) && !target->cpus.count;
	subcommand_add_event(&recorder->events, "sched:sched_switch", NULL);
	bool stacks = recorder->capture.stacks.method != STACKS_NONE;
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		subcommand_add_event(&recorder->events, others[i], stacks ? "no" : NULL);
	return record_command.run(call, parsed);
}

// For help only: its words are record's.
static const struct command_spec sched_record_command = {
	.name = "sched record",
	.summary = "Record every switch, wakeup and migration",
	.usage = "[RECORD'S OPTIONS] [--] [COMMAND...]",
	.description =
		"Runs 'record' on the scheduler's tracepoints, on the whole machine for as long as COMMAND runs, or until Ctrl-C. With -g, each switch has the stack of the thread that left.",
	.options = (const struct option_spec[]){ { 0 } },
	.runs_command = true,
};

static struct error *read_trace(struct input *input, struct sched_trace *trace, struct notes *notes)
{
	struct error *err = input_read(input, &trace->sink);
	if (!err && !trace->sink.done) {
		warn_of_health(input->recording, notes);
		sched_trace_warn(trace, notes);
	}
	return err;
}

static struct error *parse_delay_keys(void *field, const char *value)
{
	static const char *const names[DELAY_KEY_COUNT] = { [BY_AVERAGE] = "avg",
							    [BY_LONGEST] = "max",
							    [BY_COUNT] = "switch",
							    [BY_RUNTIME] = "runtime",
							    [BY_TID] = "pid" };
	struct delay_settings *settings = field;
	SCOPED(string_vector_deinit) string_vector words = { 0 };
	text_split(value, ',', &words);
	settings->key_count = 0;
	vector_for_each(word, &words) {
		enum delay_key key = 0;
		while (key < DELAY_KEY_COUNT && !text_equal(*word, names[key]))
			key++;
		if (key == DELAY_KEY_COUNT)
			return error_hint(error_create(0, "cannot sort by '%s'", *word),
					  "use avg, max, switch, runtime or pid");
		if (settings->key_count < DELAY_KEY_COUNT)
			settings->keys[settings->key_count++] = key;
	}
	return NULL;
}

static const struct option_spec latency_options[] = {
	{ 's', "sort", ARG_CUSTOM, ARG(delays),
	  "The order of the rows: any of avg, max, switch, runtime and pid (default: the first four)",
	  "KEYS", .parse = parse_delay_keys },
	{ 'p', "pids", ARG_FLAG, ARG(delays.by_thread),
	  "A row for each thread, not for each name" },
	{ 'C', "CPU", ARG_INT, ARG(delays.cpu), "Only delays that ended on this CPU" },
	{ 0, "holders", ARG_FLAG, ARG(holders),
	  "Name the thread that had the CPU until each longest delay ended" },
	{ .kind = ARG_TABLE, .table = sched_options },
	{ 0 },
};

static struct error *run_latency(struct invocation *call, void *parsed)
{
	const struct sched_args *args = parsed;
	SCOPED(input_close) struct input input = { 0 };
	SCOPED(delays_deinit) struct delays delays = { 0 };
	struct error *err = input_open(&input, &args->input, NULL, call);
	if (err || (err = delays_init(&delays, input.recording, &args->delays)) ||
	    (err = read_trace(&input, &delays.trace, call->notes)))
		return err;
	if (!delays.trace.has_runtimes)
		notes_add(
			call->notes,
			"the recording has no event sched:sched_stat_runtime, so run times are 0; 'dwell sched timehist -s' works them out from the switches");
	SCOPED(pager_stop) struct pager pager = { 0 };
	pager_start(&pager);
	delay_table_print(stdout, &delays, args->holders);
	return NULL;
}

static const struct command_spec sched_latency_command = {
	.name = "sched latency",
	.summary = "Tell how long threads waited for a CPU",
	.usage = "[OPTIONS]",
	.description =
		"A delay lasts from a thread's wakeup or preemption until it runs. Each row has the number of delays, their average, and the longest with its times.",
	.options = latency_options,
	.no_operands = true,
	.run = run_latency,
};

#define TIMEHIST(field) ARG(timehist.field)

static const struct option_spec timehist_options[] = {
	{ 's', "summary", ARG_FLAG, TIMEHIST(only_summary),
	  "Print only the sums by thread and CPU" },
	{ 'S', "with-summary", ARG_FLAG, TIMEHIST(with_summary), "End with those sums" },
	{ 'w', "wakeups", ARG_FLAG, TIMEHIST(wakeups), "Add a line for each wakeup" },
	{ 'M', "migrations", ARG_FLAG, TIMEHIST(migrations), "Add a line for each migration" },
	{ 'n', "next", ARG_FLAG, TIMEHIST(next), "Name the thread that got the CPU" },
	{ 'V', "cpu-visual", ARG_FLAG, TIMEHIST(cpu_marks),
	  "Mark each line in a column for its CPU" },
	{ 'P', "pre-migrations", ARG_FLAG, TIMEHIST(before_migration),
	  "Add the part of each delay that came before a migration" },
	{ 0, "state", ARG_FLAG, TIMEHIST(state),
	  "Add the state in which each thread left, and sum up waits by it" },
	{ 0, "show-prio", ARG_FLAG, TIMEHIST(priority), "Add each thread's priority" },
	{ 'g', "call-graph", ARG_FLAG, TIMEHIST(stacks),
	  "Print stacks if they were recorded (the default; see --no-call-graph)" },
	{ 0, "max-stack", ARG_U64, TIMEHIST(max_frames),
	  "Print about this many frames (default: 5; 0 for all)" },
	{ 'I', "idle-hist", ARG_FLAG, TIMEHIST(history.only_idle),
	  "Only idle time, summed up by the thread and the stack that it followed" },
	{ 'p', "pid", ARG_NUMBERS, TIMEHIST(history.pids), "Only these processes" },
	{ 't', "tid", ARG_NUMBERS, TIMEHIST(history.tids), "Only these threads" },
	{ 0, "prio", ARG_NUMBERS, TIMEHIST(history.priorities),
	  "Only threads with these priorities, where 120 is nice 0" },
	{ 'C', "cpu", ARG_NUMBERS, ARG(input.filter.cpus), "Only these CPUs" },
	{ 0, "time", ARG_STRING, ARG(input.filter.time),
	  "Only what lies in START,STOP (seconds), or in slices such as 10%/2", "RANGE" },
	{ .kind = ARG_TABLE, .table = sched_options },
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_name_options },
	{ 0 },
};

static struct error *run_timehist(struct invocation *call, void *parsed)
{
	const struct sched_args *args = parsed;
	SCOPED(input_close) struct input input = { 0 };
	SCOPED(timehist_deinit) struct timehist timehist = { 0 };
	struct error *err = input_open(&input, &args->input, NULL, call);
	if (err || (err = timehist_init(&timehist, stdout, input.recording, &args->timehist,
					input.filter)))
		return err;
	SCOPED(pager_stop) struct pager pager = { 0 };
	pager_start(&pager);
	notes_hold(call->notes, true); // They are for after the last line.
	err = read_trace(&input, &timehist.history.trace, call->notes);
	timehist_finish(&timehist);
	return err;
}

static const struct command_spec sched_timehist_command = {
	.name = "sched timehist",
	.summary = "Print each stretch that a thread spent on a CPU",
	.usage = "[OPTIONS]",
	.description =
		"Prints a line whenever a thread leaves a CPU: how long it had waited since it last ran, how much of that it was runnable, and how long it then ran.",
	.options = timehist_options,
	.no_operands = true,
	.run = run_timehist,
};

static const struct option_spec map_options[] = {
	{ 0, "compact", ARG_FLAG, ARG(map.compact), "Give a column only to CPUs that switch" },
	{ 0, "cpus", ARG_NUMBERS, ARG(map.cpus), "Only switches on these CPUs" },
	{ 0, "task-name", ARG_NAMES, ARG(map.names),
	  "Only switches to and from threads with these names" },
	{ 0, "fuzzy-name", ARG_FLAG, ARG(map.fuzzy),
	  "For --task-name, a part of a name is enough" },
	{ 0, "color-cpus", ARG_NUMBERS, ARG(map.marked_cpus), "Colour the columns of these CPUs" },
	{ 0, "color-pids", ARG_NUMBERS, ARG(map.marked_tids), "Colour these threads" },
	{ .kind = ARG_TABLE, .table = sched_options },
	{ 0 },
};

static struct error *run_map(struct invocation *call, void *parsed)
{
	struct sched_args *args = parsed;
	args->map.verbose = args->verbose;
	args->map.colours = colour_wanted(COLOUR_AUTO, STDOUT_FILENO);
	SCOPED(input_close) struct input input = { 0 };
	SCOPED(cpu_map_deinit) struct cpu_map map = { 0 };
	struct error *err = input_open(&input, &args->input, NULL, call);
	if (err || (err = cpu_map_init(&map, stdout, input.recording, &args->map)))
		return err;
	SCOPED(pager_stop) struct pager pager = { 0 };
	pager_start(&pager);
	err = input_read(&input, &map.trace.sink);
	cpu_map_finish(&map);
	if (!err && !map.trace.sink.done)
		warn_of_health(input.recording, call->notes);
	return err;
}

static const struct command_spec sched_map_command = {
	.name = "sched map",
	.summary = "Show which thread had each CPU, switch by switch",
	.usage = "[OPTIONS]",
	.description =
		"Each CPU has a column and each thread a symbol, which is explained where it first appears. A star marks the CPU that switched, and a dot one that is idle.",
	.options = map_options,
	.no_operands = true,
	.run = run_map,
};

static struct error *run_sched(struct invocation *call, void *parsed)
{
	static const struct missing_command missing[] = {
		{ "replay", "run the program again" },
		{ "stats", "read /proc/schedstat, or use 'dwell sched latency'" },
		{ 0 },
	};
	const struct command_spec *command = NULL;
	struct error *err = subcommand_take(&sched_command, missing, call, &command);
	if (err)
		return err;
	if (command == &sched_record_command)
		return subcommand_run_record(record_scheduler, call);
	if (command == &script_command)
		return subcommand_run_script(&((struct sched_args *)parsed)->input, call);
	return subcommand_run(command, call, parsed);
}

const struct command_spec sched_command = {
	.name = "sched",
	.summary = "Trace the scheduler: who ran when, and who waited for a CPU",
	.usage = "[OPTIONS] record|latency|timehist|map|script [ARGUMENTS]",
	.description =
		"'sched record' takes every context switch and wakeup of the machine. The other commands read such a recording, dwell's or perf's; 'sched script' is 'script'.",
	.options = sched_options,
	.args_size = sizeof(struct sched_args),
	.defaults =
		&(const struct sched_args){
			.delays = { .cpu = -1,
				    .keys = { BY_AVERAGE, BY_LONGEST, BY_COUNT, BY_RUNTIME },
				    .key_count = 4 },
			.timehist = { .stacks = true, .max_frames = 5 },
		},
	.runs_command = true,
	.run = run_sched,
	.subcommands =
		(const struct command_spec *const[]){ &sched_record_command, &sched_latency_command,
						      &sched_timehist_command, &sched_map_command,
						      &script_command, NULL },
};
