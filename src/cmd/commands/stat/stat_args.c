#include "cmd/commands/stat/stat_args.h"

#include <ctype.h>

#include "base/text.h"
#include "base/units.h"

#define ARG(field) offsetof(struct stat_args, field)

const struct stat_args stat_defaults = { .repeats = 1, .output_fd = -1, .group_digits = true };

static struct error *parse_delay(void *field, const char *value)
{
	struct count_run_settings *run = field;
	run->start_disabled = text_equal(value, "-1");
	return run->start_disabled ? NULL : parse_time(value, NS_PER_MS, &run->delay_ns);
}

// An empty name leaves its event without a cgroup.
static struct error *parse_cgroups(void *field, const char *value)
{
	SCOPED(memory_release) char *copy = string_copy(value);
	for (char *rest = copy, *name; (name = strsep(&rest, ","));)
		vector_push((string_vector *)field, string_copy(name));
	return NULL;
}

static struct error *parse_cache_level(void *untyped, const char *value)
{
	struct stat_args *args = untyped;
	bool is_level = strlen(value) == 2 && tolower((unsigned char)*value) == 'l' &&
			value[1] > '0' && value[1] <= '0' + MAX_CACHE_LEVEL;
	args->per_cache = true;
	args->cache_level = is_level ? value[1] - '0' : 0;
	return is_level || !*value ?
		       NULL :
		       error_hint(error_create(0, "'%s' is not a level of cache", value),
				  "give L1, L2, L3 or L4");
}

static struct error *parse_topdown_level(void *field, const char *value)
{
	enum { DEEPEST = 6 };
	int *level = field;
	struct error *err = parse_int(value, level);
	return err || (*level >= 0 && *level <= DEEPEST) ?
		       err :
		       error_create(0, "top-down has the levels 1 to %d", DEEPEST);
}

static const struct option_spec metric_options[] = {
	{ 'M', "metrics", ARG_NAMES, ARG(metrics),
	  "Work out these metrics or groups of metrics; 'dwell list metric' shows them" },
	{ 0, "topdown", ARG_FLAG, ARG(topdown),
	  "Show what the pipeline's slots were spent on; implies --metric-only" },
	{ 0, "td-level", ARG_CUSTOM, ARG(topdown_level), "With --topdown, go down to this level",
	  "N", .parse = parse_topdown_level },
	{ 0, "metric-only", ARG_FLAG, ARG(metrics_only),
	  "Print a column for each metric, and no counts" },
	{ 0, "metrics-file", ARG_PATH, ARG(metrics_file),
	  "A CPU vendor's JSON file of metrics, or a folder of them (default: the --events-file)" },
	{ 0 },
};

static const struct option_spec layout_options[] = {
	{ .kind = ARG_TABLE, .table = metric_options },
	{ 'x', "field-separator", ARG_STRING, ARG(separator),
	  "Print values separated by this, for programs to read", "SEP" },
	{ 'j', "json-output", ARG_FLAG, ARG(json), "Print a JSON object for each count" },
	{ 'B', "big-num", ARG_FLAG, ARG(group_digits),
	  "Group digits as the locale does; this is on unless --no-big-num is given" },
	{ 'A', "no-aggr", ARG_FLAG, ARG(per_cpu), "Print a line for each CPU" },
	{ 0, "per-core", ARG_FLAG, ARG(per_core), "Print a line for each core" },
	{ 0, "per-cluster", ARG_FLAG, ARG(per_cluster), "Print a line for each cluster of cores" },
	{ 0, "per-cache", ARG_CUSTOM, 0,
	  "Print a line for each cache of the last level, or of this one", "LEVEL", "",
	  .parse = parse_cache_level },
	{ 0, "per-die", ARG_FLAG, ARG(per_die), "Print a line for each die" },
	{ 0, "per-socket", ARG_FLAG, ARG(per_socket), "Print a line for each socket" },
	{ 0, "per-node", ARG_FLAG, ARG(per_node), "Print a line for each NUMA node" },
	{ 0, "per-thread", ARG_FLAG, ARG(per_thread), "Print a line for each thread" },
	{ 0, "no-scale", ARG_FLAG, ARG(no_scale),
	  "Print multiplexed counts as they were counted, not scaled up" },
	{ 0 },
};

#define NO_RETIRE_LATENCY "retire latencies are not sampled; use perf for those"

static const struct option_spec refused_options[] = {
	{ 'T', "transaction", ARG_REFUSED, 0,
	  "give Intel's file to --metrics-file, with -M transaction" },
	{ 0, "smi-cost", ARG_REFUSED, 0, "count msr/smi/, msr/aperf/ and cycles" },
	{ 0, "iostat", ARG_REFUSED, 0, "count the uncore_iio events with -e" },
	{ 0, "percore-show-thread", ARG_REFUSED, 0, "use --per-core" },
	{ 'b', "bpf-prog", ARG_REFUSED, 0, "use 'bpftool prog profile'" },
	{ 0, "metric-no-merge", ARG_IGNORED, 0,
	  "Metrics share only a group that has all their events" },
	{ 0, "metric-no-threshold", ARG_IGNORED, 0, "Thresholds are never worked out" },
	{ 0, "affinity", ARG_IGNORED, 0, "The counts are the same without it" },
	{ 0, "pmu-filter", ARG_REFUSED, 0, "name the PMU in the event, as in -e PMU/EVENT/" },
	{ 0, "record-tpebs", ARG_REFUSED, 0, NO_RETIRE_LATENCY },
	{ 0, "tpebs-mode", ARG_REFUSED, 0, NO_RETIRE_LATENCY },
	{ 0, "bpf-counters", ARG_IGNORED, 0, "The counts are the same without it" },
	{ 0 },
};

const struct option_spec stat_options[] = {
	{ .kind = ARG_TABLE, .offset = ARG(plan.events), .table = event_options },
	{ 'd', "detailed", ARG_COUNT, ARG(plan.detail),
	  "Add cache events; twice or three times for more" },
	{ 'n', "null", ARG_FLAG, ARG(plan.nothing), "Count nothing, and only measure the time" },
	{ 'g', "group", ARG_FLAG, ARG(plan.one_group), "Put all events in one group" },
	{ 0, "all-user", ARG_FLAG, ARG(plan.all_user), "Count in user space only" },
	{ 0, "all-kernel", ARG_FLAG, ARG(plan.all_kernel), "Count in the kernel only" },
	{ 0, "cputype", ARG_STRING, ARG(plan.core_type),
	  "On a hybrid machine, count on one kind of core: core or atom", "TYPE" },

	{ 'a', "all-cpus", ARG_FLAG, ARG(target.all_cpus), "Count the whole machine" },
	{ 'C', "cpu", ARG_NUMBERS, ARG(target.cpus), "Count whatever runs on these CPUs" },
	{ 'p', "pid", ARG_NUMBERS, ARG(target.pids), "Count these running processes" },
	{ 't', "tid", ARG_NUMBERS, ARG(target.tids), "Count these running threads" },
	{ 'G', "cgroup", ARG_CUSTOM, ARG(plan.cgroups),
	  "Count in these cgroups: one for each event, or one for all", "NAMES",
	  .parse = parse_cgroups },
	{ 0, "for-each-cgroup", ARG_NAMES, ARG(plan.each_cgroup),
	  "Count every event in each of these cgroups" },
	{ 'i', "no-inherit", ARG_FLAG, ARG(run.counters.no_inherit),
	  "Leave out the threads and children that the target starts" },

	{ 'D', "delay", ARG_CUSTOM, ARG(run),
	  "Start counting after this long; with -1, when --control says so", "MS",
	  .parse = parse_delay },
	{ 0, "timeout", ARG_MILLISECONDS, ARG(run.timeout_ns),
	  "Stop after this long, and end the command" },
	{ 0, "control", ARG_STRING, ARG(run.control),
	  "Take enable and disable commands from fifo:CTL[,ACK] or fd:CTL[,ACK]", "CHANNEL" },
	{ 'r', "repeat", ARG_INT, ARG(repeats),
	  "Run the command this often, and print means with their error; 0 for ever" },
	{ 0, "table", ARG_FLAG, ARG(table), "With -r, list the time of each run" },
	{ 0, "pre", ARG_STRING, ARG(before), "Run this in a shell before each run", "COMMAND" },
	{ 0, "post", ARG_STRING, ARG(after), "Run this in a shell after each run", "COMMAND" },
	{ 'S', "sync", ARG_FLAG, ARG(sync), "Write all cached data to disk before each run" },

	{ 'I', "interval-print", ARG_MILLISECONDS, ARG(run.interval_ns),
	  "Print what was counted in each interval of this length" },
	{ 0, "interval-count", ARG_U64, ARG(run.interval_count), "Stop after this many intervals" },
	{ 0, "interval-clear", ARG_FLAG, ARG(clear_screen), "Clear the screen for each interval" },
	{ 0, "summary", ARG_FLAG, ARG(summary), "Print the totals after the intervals" },
	{ 0, "no-csv-summary", ARG_FLAG, ARG(unstamped_summary),
	  "With -x, do not start the lines of the totals with 'summary'" },

	{ .kind = ARG_TABLE, .table = layout_options },
	{ 0, "metric-no-group", ARG_FLAG, ARG(no_metric_groups),
	  "Count each event of the metrics once, and not in groups" },
	{ 0, "no-merge", ARG_FLAG, ARG(plan.no_merge),
	  "Print a line for each instance of an uncore PMU" },
	{ 0, "hybrid-merge", ARG_FLAG, ARG(plan.hybrid_merge),
	  "Add up an event over the kinds of core" },
	{ 'o', "output", ARG_PATH, ARG(output), "Print to this file, not to standard error" },
	{ 0, "append", ARG_FLAG, ARG(append), "Add to the end of that file" },
	{ 0, "log-fd", ARG_INT, ARG(output_fd), "Print to this descriptor" },
	{ 0, "quiet", ARG_FLAG, ARG(quiet), "Print nothing; for 'stat record'" },
	{ 'v', "verbose", ARG_COUNT, ARG(verbosity),
	  "Say why an event is not supported; twice to show each event's attribute" },
	{ .kind = ARG_TABLE, .table = refused_options },
	{ 0 },
};

const struct option_spec stat_record_options[] = {
	{ 'o', "output", ARG_PATH, ARG(file),
	  "Write this file, not perf.data; - for standard output" },
	{ .kind = ARG_TABLE, .table = stat_options },
	{ 0 },
};

const struct option_spec stat_report_options[] = {
	{ 'i', "input", ARG_PATH, ARG(file),
	  "Read this file, not perf.data; - for standard input" },
	{ 'f', "force", ARG_FLAG, ARG(force), "Read it even if another user owns it" },
	{ .kind = ARG_TABLE, .table = layout_options },
	{ 0 },
};

struct metric_request stat_args_metric_request(const struct stat_args *args)
{
	return (struct metric_request){ args->metrics,
					args->topdown ? MAX(args->topdown_level, 1) : 0,
					args->metrics_file ?: args->plan.events.events_file };
}

struct error *stat_args_choose_split(const struct stat_args *args, struct stat_config *config)
{
	const bool asked[] = {
		[SPLIT_CPU] = args->per_cpu,	     [SPLIT_SOCKET] = args->per_socket,
		[SPLIT_DIE] = args->per_die,	     [SPLIT_CORE] = args->per_core,
		[SPLIT_NODE] = args->per_node,	     [SPLIT_THREAD] = args->per_thread,
		[SPLIT_CLUSTER] = args->per_cluster, [SPLIT_CACHE] = args->per_cache,
	};
	int count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(asked); i++) {
		count += asked[i];
		config->split = asked[i] ? i : config->split;
	}
	if (args->per_cache)
		config->cache_level = args->cache_level;
	if (args->topdown_level && !args->topdown)
		return error_create(0, "--td-level needs --topdown");
	if (count > 1)
		return error_create(0, "give only one of -A and the --per- options");
	return args->json && args->separator ? error_create(0, "give only one of -x and -j") : NULL;
}

struct error *stat_args_check(const struct stat_args *args, bool has_command)
{
	const struct count_run_settings *run = &args->run;
	bool is_cpu_wide = target_is_cpu_wide(&args->target);
	bool by_place = args->per_cpu || args->per_core || args->per_die || args->per_socket ||
			args->per_node || args->per_cluster || args->per_cache;
	const struct {
		bool applies;
		const char *problem;
	} rules[] = {
		{ by_place && !is_cpu_wide,
		  "a line for each CPU, core, cluster, cache, die, socket or node needs -a or -C" },
		{ args->per_thread && !target_has_tasks(&args->target) && !args->target.all_cpus,
		  "--per-thread needs -p, -t or -a" },
		{ args->per_thread && (args->target.cpus.count || args->target.cgroups.count),
		  "--per-thread cannot be combined with -C or -G" },
		{ args->plan.cgroups.count && args->plan.each_cgroup.count,
		  "give only one of -G and --for-each-cgroup" },
		{ args->plan.all_user && args->plan.all_kernel,
		  "give only one of --all-user and --all-kernel" },
		{ args->plan.nothing &&
			  (args->metrics.count || args->topdown || args->metrics_only),
		  "-n counts nothing, so it gives no metrics" },
		{ args->repeats < 0, "-r takes a number of runs, or 0 for ever" },
		{ args->repeats != 1 && !has_command, "-r needs a command to repeat" },
		{ args->repeats != 1 && args->file,
		  "'stat record' holds one run, so it takes no -r" },
		{ args->table && args->repeats < 2, "--table needs -r" },
		{ run->interval_ns && run->interval_ns < NS_PER_MS, "-I takes 1 ms or more" },
		{ run->interval_count && !run->interval_ns, "--interval-count needs -I" },
		{ run->start_disabled && !run->control,
		  "-D -1 needs --control, to start counting" },
		{ args->output && args->output_fd >= 0, "give only one of -o and --log-fd" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (rules[i].applies)
			return error_create(0, "%s", rules[i].problem);
	return NULL;
}
