#include "cmd/commands/record/record_args.h"

#include "base/text.h"
#include "base/units.h"
#include "capture/host.h"
#include "cmd/shared/input.h"
#include "format/records/registers.h"
#include "kernel/events/event_terms.h"

enum { MAX_COMPRESSION_LEVEL = 22 };

static struct error *parse_delay(void *field, const char *value)
{
	struct schedule *schedule = field;
	u64_vector *toggles = &schedule->toggles_ns;
	toggles->count = 0;
	schedule->starts_off = !text_equal(value, "0");
	if (text_equal(value, "-1") || !schedule->starts_off)
		return NULL;
	SCOPED(memory_release) char *copy = string_copy(value);
	for (char *rest = copy, *range; (range = strsep(&rest, ","));) {
		for (size_t ends = 0; range; ends++) {
			uint64_t time_ns;
			struct error *err = parse_time(strsep(&range, "-"), NS_PER_MS, &time_ns);
			bool fits = !err && ends == toggles->count % 2 && (ends == 0 || !range) &&
				    (!toggles->count || time_ns > *vector_last(toggles));
			error_destroy(err);
			if (!fits)
				return error_hint(
					error_create(0, "cannot understand '%s'", value),
					"give a delay in ms, -1, or rising ranges such as 10-20,30-40");
			vector_push(toggles, time_ns);
		}
	}
	return NULL;
}

static struct error *parse_clock(void *field, const char *value)
{
	static const struct {
		const char *name, *alias;
		clockid_t id;
	} clocks[] = {
		{ "monotonic", "mono", CLOCK_MONOTONIC },
		{ "monotonic_raw", "raw", CLOCK_MONOTONIC_RAW },
		{ "realtime", "real", CLOCK_REALTIME },
		{ "boottime", "boot", CLOCK_BOOTTIME },
		{ "tai", "tai", CLOCK_TAI },
	};
	const char *name = value + (strncasecmp(value, "CLOCK_", 6) == 0 ? 6 : 0);
	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++) {
		char number[16];
		snprintf(number, sizeof number, "%d", clocks[i].id);
		if (strcasecmp(name, clocks[i].name) == 0 ||
		    strcasecmp(name, clocks[i].alias) == 0 || text_equal(name, number)) {
			*(struct clock_choice *)field = (struct clock_choice){ true, clocks[i].id };
			return NULL;
		}
	}
	return error_hint(error_create(0, "'%s' is not a clock for samples", value),
			  "choose monotonic, monotonic_raw, realtime, boottime or tai");
}

// As in perf, "m" is minutes and "M" is megabytes.
static struct error *parse_switching(void *field, const char *value)
{
	struct switching *switching = field;
	if (text_equal(value, "signal")) {
		switching->on_signal = true;
		return NULL;
	}
	const char *unit = value + strspn(value, "0123456789.");
	bool is_size = *unit && strchr("BKkMG", *unit);
	uint64_t *amount = is_size ? &switching->bytes : &switching->time_ns;
	SCOPED(error_release)
	struct error *err =
		is_size ? parse_size(value, amount) : parse_time(value, NS_PER_S, amount);
	if (!err && *unit && *amount)
		return NULL;
	return error_hint(error_create(0, "'%s' is not a size or a time", value),
			  "write 100M, 30s or signal");
}

static struct error *parse_kept_time(void *field, const char *value)
{
	uint64_t *time_ns = field;
	struct error *err = parse_time(value, NS_PER_S, time_ns);
	if (!err && !*time_ns)
		err = error_hint(error_create(0, "that would keep nothing"),
				 "give a time such as 30s");
	return err;
}

static struct error *parse_level(void *field, const char *value)
{
	int *level = field;
	struct error *err = parse_int(value, level);
	if (!err && (*level < 0 || *level > MAX_COMPRESSION_LEVEL))
		err = error_hint(error_create(0, "there is no level %d", *level),
				 "choose from 1, the fastest, to %d", MAX_COMPRESSION_LEVEL);
	return err;
}

static struct error *parse_branches(void *field, const char *value)
{
	return branch_filter_parse(value ? value : "any", field);
}

static struct error *parse_registers(void *field, const char *value)
{
	return registers_parse(HOST_ARCH, value, field);
}

#define AT(member) offsetof(struct record_args, member)
#define CAPTURE(member) AT(recorder.capture.member)
#define INCLUDE(options)                                                      \
	{                                                                     \
		.kind = ARG_TABLE, .offset = AT(recorder), .table = (options) \
	}

static const struct option_spec content_options[] = {
	{ 'R', "raw-samples", ARG_FLAG, CAPTURE(extras.raw), "Keep each event's raw data" },
	{ 'd', "data", ARG_FLAG, CAPTURE(extras.address), "Keep data addresses and mappings" },
	{ 0, "data-mmap", ARG_FLAG, CAPTURE(extras.data_mappings), "Keep mappings of data too" },
	{ 0, "sample-mem-info", ARG_FLAG, CAPTURE(extras.data_source),
	  "Keep where each access found its data" },
	{ 0, "phys-data", ARG_FLAG, CAPTURE(extras.physical_address), "Keep physical addresses" },
	{ 0, "data-page-size", ARG_FLAG, CAPTURE(extras.data_page_size),
	  "Keep the size of the data's page" },
	{ 0, "code-page-size", ARG_FLAG, CAPTURE(extras.code_page_size),
	  "Keep the size of the code's page" },
	{ 'W', "weight", ARG_FLAG, CAPTURE(extras.weight), "Keep the cost that the PMU reports" },
	{ 0, "transaction", ARG_FLAG, CAPTURE(extras.transaction), "Keep transaction flags" },
	{ 0, "sample-cpu", ARG_FLAG, CAPTURE(extras.cpu), "Keep each sample's CPU" },
	{ 0, "all-cgroups", ARG_FLAG, CAPTURE(extras.cgroup), "Keep each sample's cgroup" },
	{ 0, "running-time", ARG_FLAG, CAPTURE(extras.running_time),
	  "Keep the times for which :S events were counted" },
	{ 'b', "branch-any", ARG_CUSTOM, CAPTURE(extras.branches), "Keep the latest taken branches",
	  .parse = parse_branches },
	{ 'j', "branch-filter", ARG_CUSTOM, CAPTURE(extras.branches),
	  "Keep the latest branches of these kinds, as in any_call,u", "KINDS",
	  .parse = parse_branches },
	{ 'I', "intr-regs", ARG_CUSTOM, CAPTURE(extras.interrupt_registers),
	  "Keep registers as they were at the interrupt", "NAMES", .implied = "all",
	  .parse = parse_registers },
	{ 0, "user-regs", ARG_CUSTOM, CAPTURE(extras.user_registers), "Keep user space's registers",
	  "NAMES", .implied = "all", .parse = parse_registers },
	{ 's', "stat", ARG_FLAG, CAPTURE(thread_counts),
	  "Count each thread's events, for report -T" },
	{ 'n', "no-samples", ARG_FLAG, CAPTURE(no_samples), "Take no samples" },
	{ 0, "switch-events", ARG_FLAG, CAPTURE(switch_records), "Record every context switch" },
	{ 0, "latency", ARG_FLAG, CAPTURE(switch_records),
	  "The same, for 'dwell report --latency'" },
	{ 0, "namespaces", ARG_FLAG, CAPTURE(namespace_records), "Record changes of namespace" },
	{ 0, "no-bpf-event", ARG_FLAG, CAPTURE(no_bpf_records), "Leave BPF programs unnamed" },
	{ 0, "no-argv", ARG_FLAG, AT(file.no_arguments),
	  "Leave arguments out of command lines; implies --no-paths" },
	{ 0, "no-paths", ARG_FLAG, AT(file.no_paths),
	  "Leave out the paths and network addresses that system calls are on" },
	{ 'k', "clockid", ARG_CUSTOM, CAPTURE(clock),
	  "The clock for times (default: monotonic; any other rules out BPF)", "CLOCK",
	  .parse = parse_clock },
	{ 0, "vmlinux", ARG_PATH, AT(recorder.pipeline.binaries.vmlinux),
	  "Take the kernel's names from this image" },
	{ 0 },
};

static const struct option_spec output_options[] = {
	{ 'o', "output", ARG_PATH, AT(file.path),
	  "Where to write (default: perf.data); - for stdout" },
	{ 'z', "compression-level", ARG_CUSTOM, AT(file.compression_level),
	  "Compress with zstd, at a level from 1 to 22", "N", .implied = "1",
	  .parse = parse_level },
	{ 0, "switch-output", ARG_CUSTOM, AT(switching),
	  "Begin a new part at a size (100M), after a time (30s), or at SIGUSR2 (signal)", "WHEN",
	  .implied = "signal", .detached = true, .parse = parse_switching },
	{ 0, "switch-output-event", ARG_WORDS, AT(recorder.trigger_events),
	  "Begin a new part when this event occurs in the target", "EVENT" },
	{ 0, "overwrite", ARG_FLAG, AT(overwrite),
	  "Keep only the latest data, in memory; write it at SIGUSR2, at a trigger and at the end" },
	{ 0, "keep", ARG_CUSTOM, AT(file.keep.time_ns),
	  "With --overwrite: how much to keep (default: 30s). Without -e, -g and --off-cpu, it records what 'dwell run' does",
	  "TIME", .parse = parse_kept_time },
	{ 0, "keep-size", ARG_SIZE, AT(file.keep.bytes),
	  "With --overwrite: the most memory for that (default: 256M)" },
	{ 0, "slower-than", ARG_CUSTOM, CAPTURE(slow_span_ns),
	  "With --overwrite: write a part when a call of --span takes longer", "TIME",
	  .parse = parse_slower_than },
	{ 0, "switch-max-files", ARG_INT, AT(max_files), "Keep only the newest N parts" },
	{ 0, "switch-output-exec", ARG_STRING, AT(part_command),
	  "Run this in a shell for each finished part, whose path is $1 or else the last word",
	  "COMMAND" },
	{ 0, "timestamp-filename", ARG_FLAG, AT(stamp_name), "Add the time to the file's name" },
	{ 0, "max-size", ARG_SIZE, AT(file.max_bytes), "Stop once this much is written" },
	{ 'D', "delay", ARG_CUSTOM, CAPTURE(schedule),
	  "Start after so many ms, only in ranges (10-20,30-40), or when --control says so (-1)",
	  "MS", .parse = parse_delay },
	{ 0, "control", ARG_STRING, CAPTURE(control),
	  "Take enable, disable, stop and ping from fifo:PATH[,ACK] or fd:N[,ACK]", "CHANNEL" },
	{ 'q', "quiet", ARG_FLAG, AT(quiet), "Print nothing but errors" },
	{ 'v', "verbose", ARG_COUNT, AT(verbosity),
	  "Print every figure of the recording's health" },
	{ 0, "dry-run", ARG_FLAG, AT(dry_run), "Check the options and events, and exit" },
	{ 0 },
};

#define ALWAYS_SO "It is always so"
#define BUILD_IDS "Each mapping carries its build id, and the file the names of its functions"
#define READERS "Readers are set up to suit the machine"
#define NO_TRACING "hardware traces are not built; use perf for those"
#define NO_SCRIPTLETS "dwell compiles no BPF; use bpftrace for that"

static const struct option_spec perf_options[] = {
	{ 'T', "timestamp", ARG_IGNORED, .help = ALWAYS_SO },
	{ 'P', "period", ARG_IGNORED, .help = "Each sample's period is always known" },
	{ 0, "sample-identifier", ARG_IGNORED, .help = ALWAYS_SO },
	{ 0, "timestamp-boundary", ARG_IGNORED, .help = ALWAYS_SO },
	{ 'B', "no-buildid", ARG_IGNORED, .help = BUILD_IDS },
	{ 'N', "no-buildid-cache", ARG_FLAG, AT(no_cache), "Leave the build-id cache alone" },
	{ 0, "buildid-all", ARG_FLAG, AT(fill_cache),
	  "If 'dwell --buildid-dir' names a build-id cache, copy every mapped binary into it" },
	{ 0, "buildid-mmap", ARG_IGNORED, .help = BUILD_IDS },
	{ 0, "debuginfod", ARG_IGNORED, .help = "DEBUGINFOD_URLS is used when names are needed",
	  "URLS", "" },
	{ 'r', "realtime", ARG_IGNORED, .help = READERS, "PRIORITY" },
	{ 0, "aio", ARG_IGNORED, .help = "Writing never holds up the readers", "N", "1" },
	{ 0, "affinity", ARG_IGNORED, .help = READERS, "MODE" },
	{ 0, "threads", ARG_IGNORED, .help = READERS, "SPEC", "cpu" },
	{ 0, "per-thread", ARG_FLAG, CAPTURE(no_inherit), "As --no-inherit" },
	{ 0, "mmap-flush", ARG_IGNORED, .help = READERS, "BYTES" },
	{ 0, "no-buffering", ARG_IGNORED,
	  .help = "Samples are written within a tenth of a second" },
	{ 0, "num-thread-synthesize", ARG_IGNORED, .help = "/proc is read as needed", "N" },
	{ 0, "proc-map-timeout", ARG_IGNORED, .help = "/proc is read as needed", "MS" },
	{ 0, "synth", ARG_IGNORED, .help = "/proc is read as needed", "KINDS" },
	{ 0, "tail-synthesize", ARG_IGNORED, .help = "/proc is read as needed" },
	{ 0, "group", ARG_REFUSED, .help = "write the group as -e '{a,b}'" },
	{ 0, "kcore", ARG_REFUSED, .help = "give annotate the kernel's image with --vmlinux" },
	{ 0, "setup-filter", ARG_REFUSED, .help = "--filter works on tracepoints alone" },
	{ 'S', "snapshot", ARG_REFUSED, .help = NO_TRACING },
	{ 0, "aux-sample", ARG_REFUSED, .help = NO_TRACING },
	{ 0, "clang-path", ARG_REFUSED, .help = NO_SCRIPTLETS },
	{ 0, "clang-opt", ARG_REFUSED, .help = NO_SCRIPTLETS },
	{ 0 },
};

const struct option_spec record_options[] = {
	INCLUDE(recorder_target_options),
	INCLUDE(recorder_sampling_options),
	INCLUDE(recorder_stack_options),
	INCLUDE(recorder_span_options),
	INCLUDE(recorder_heap_options),
	INCLUDE(recorder_queue_options),
	{ .kind = ARG_TABLE, .table = output_options },
	{ .kind = ARG_TABLE, .table = content_options },
	{ .kind = ARG_TABLE, .table = perf_options },
	{ 0 },
};
