#include "base/thread.h"
#include "base/units.h"
#include "cmd/code_options.h"
#include "cmd/recorder.h"
#include "profile/filter.h"
#include "view/health_text.h"
#include "view/top_text.h"

struct top_args {
	struct recorder_args recorder;
	struct filter_settings filter;
	struct live_settings live;
	struct browser_settings view;
	struct top_text text;
	const char *sort;
	bool stdio, tui;
};

static struct error *parse_percentage(void *field, const char *value)
{
	bool relative = strcmp(value, "relative") == 0;
	if (!relative && strcmp(value, "absolute") != 0)
		return error_create(0, "'%s' is neither relative nor absolute", value);
	*(bool *)field = relative;
	return NULL;
}

#define ARG(field) offsetof(struct top_args, field)
#define BINARIES(field) ARG(recorder.pipeline.binaries.field)

static const struct option_spec options[] = {
	{ 'd', "delay", ARG_SECONDS, ARG(live.interval_ns),
	  "Time between refreshes (default: 2s)" },
	{ 'z', "zero", ARG_FLAG, ARG(live.zeroing),
	  "Start from zero at each refresh, rather than let samples fade" },
	{ 0, "stdio", ARG_FLAG, ARG(stdio), "Print text at each refresh, also on a terminal" },
	{ 0, "tui", ARG_FLAG, ARG(tui), "Open the browser, or fail (default on a terminal)" },
	{ 0, "duration", ARG_SECONDS, ARG(recorder.capture.duration_ns), "Stop after this long" },
	{ 's', "sort", ARG_STRING, ARG(sort),
	  "What tells rows apart, as in report (default: dso,sym)", "KEYS" },
	{ 0, "children", ARG_FLAG, ARG(view.table.children),
	  "With stacks, count callees in their callers too (default)" },
	{ 'n', "show-nr-samples", ARG_FLAG, ARG(view.show_counts), "Show each row's samples" },
	{ 0, "show-total-period", ARG_FLAG, ARG(view.show_periods), "Show each row's period" },
	{ 0, "percent-limit", ARG_DOUBLE, ARG(view.percent_limit),
	  "Leave out rows with a smaller share", "PERCENT" },
	{ 0, "percentage", ARG_CUSTOM, ARG(view.table.relative),
	  "Shares of all samples (absolute), or of those that pass the filters (relative)", "KIND",
	  .parse = parse_percentage },
	{ 'E', "entries", ARG_INT, ARG(text.rows), "In text, show this many rows" },
	{ 'f', "count-filter", ARG_U64, ARG(text.least_count),
	  "In text, leave out rows with fewer samples" },
	{ 'K', "hide_kernel_symbols", ARG_FLAG, ARG(live.hide_kernel),
	  "Leave out samples in the kernel" },
	{ 'U', "hide_user_symbols", ARG_FLAG, ARG(live.hide_user),
	  "Leave out samples in user space" },
	{ 0, "comms", ARG_NAMES, ARG(filter.comms), "Only threads with these names" },
	{ 0, "dsos", ARG_NAMES, ARG(filter.dsos), "Only samples in these binaries" },
	{ 0, "symbols", ARG_NAMES, ARG(filter.symbols), "Only samples in these functions" },
	{ 'k', "vmlinux", ARG_PATH, BINARIES(vmlinux), "The kernel's image, for annotating it" },
	{ 0, "kallsyms", ARG_PATH, BINARIES(kallsyms), "Read this in place of /proc/kallsyms" },
	{ 0, "force", ARG_FLAG, BINARIES(force), "Read perf maps that belong to another user" },
	{ 0, "no-demangle", ARG_FLAG, BINARIES(no_demangle),
	  "Show C++ and Rust names as the linker has them" },
	{ 0, "max-stack", ARG_U64, ARG(recorder.pipeline.max_frames),
	  "Leave out callers beyond this depth" },
	{ 'v', "verbose", ARG_IGNORED, 0, "what goes wrong is always said" },
	{ 'w', "column-widths", ARG_IGNORED, 0, "columns fit themselves to the screen", "WIDTHS" },
	{ 0, "overwrite", ARG_IGNORED, 0, "the rings are drained all the time" },
	{ 0, "demangle-kernel", ARG_IGNORED, 0, "kernel names are demangled like all others" },
	{ 'D', "dump-symtab", ARG_REFUSED, 0, "use nm" },
	{ 0, "fields", ARG_REFUSED, 0, "choose columns with --sort, -n and --show-total-period" },
	{ 0, "hierarchy", ARG_REFUSED, 0, "press g in the browser to regroup, and d or t to zoom" },
	{ 0, "sym-annotate", ARG_REFUSED, 0, "press a in the browser" },
	{ 0, "group-sort-idx", ARG_REFUSED, 0, "press Tab in the browser to switch events" },
	{ 0, "ignore-callees", ARG_REFUSED, 0, "record, and give it to 'dwell report'" },
	{ 0, "ignore-vmlinux", ARG_REFUSED, 0, "an image serves only if its build id matches" },
	{ 0, "raw-trace", ARG_REFUSED, 0, "record, and read the fields with 'dwell script'" },
	{ 0, "stitch-lbr", ARG_REFUSED, 0, "-g gives whole stacks" },
	{ 0, "switch-on", ARG_REFUSED, 0, "record, and choose a range with 'dwell report --time'" },
	{ 0, "switch-off", ARG_REFUSED, 0,
	  "record, and choose a range with 'dwell report --time'" },
	{ 0, "show-on-off-events", ARG_REFUSED, 0, "it serves --switch-on, which is not built" },
	{ .kind = ARG_TABLE, .offset = ARG(recorder), .table = recorder_target_options },
	{ .kind = ARG_TABLE, .offset = ARG(recorder), .table = recorder_sampling_options },
	{ .kind = ARG_TABLE, .offset = ARG(recorder), .table = recorder_stack_options },
	{ .kind = ARG_TABLE, .offset = ARG(view.code), .table = code_options },
	{ 0 },
};

#define SHORTEST_DELAY_NS (100 * NS_PER_MS)

// The capture runs on a thread of its own, so that nothing the terminal does can hold it up.
struct capture_thread {
	struct recorder recorder;
	struct live *live;
	struct error *failure;
};

static void *capture(void *context)
{
	struct capture_thread *thread = context;
	thread->failure = recorder_run(&thread->recorder, live_as_sink(thread->live));
	live_finish(thread->live);
	return NULL;
}

static void sweep(void *recorder)
{
	recorder_sweep(recorder);
}

static void describe(void *context, struct snapshot *snapshot)
{
	const struct recorder *recorder = context;
	health_put_line(&snapshot->health, recorder->recording);
	health_warnings(recorder->recording, &snapshot->warnings);
}

static void put_ids(struct buffer *out, const char *kind, const u32_vector *ids)
{
	if (ids->count)
		buffer_printf(out, " %s", kind);
	vector_for_each(id, ids)
		buffer_printf(out, "%c%u", id == ids->items ? ' ' : ',', *id);
}

static void put_title(struct buffer *out, const struct target *target)
{
	buffer_put_text(out, "top of");
	put_ids(out, "process", &target->pids);
	put_ids(out, "thread", &target->tids);
	vector_for_each(cgroup, &target->cgroups)
		buffer_printf(out, " cgroup %s", *cgroup);
	if (!target_has_tasks(target) && !target->cgroups.count)
		buffer_put_text(out, " all processes");
	put_ids(out, "on CPU", &target->cpus);
}

static struct error *settle(struct top_args *args, struct invocation *call)
{
	struct capture_settings *capture = &args->recorder.capture;
	struct table_settings *table = &args->view.table;
	if (call->operands.count)
		return error_hint(error_create(0, "top takes no command"),
				  "start it and give -p PID, or use 'dwell run'");
	if (args->live.interval_ns < SHORTEST_DELAY_NS)
		return error_create(0, "the delay must be 0.1 s at least");
	bool branches = capture->extras.branches;
	struct error *err = key_list_parse(
		&table->keys, args->sort       ?:
				      branches ? "dso_from,symbol_from,dso_to,symbol_to" :
						 "dso,sym");
	if (err)
		return err;
	if (key_list_has(&table->keys, KEY_TIME) || key_list_has(&table->keys, KEY_TRACE) ||
	    key_list_has(&table->keys, KEY_PARENT))
		return error_hint(error_create(0, "top cannot sort by time, trace or parent"),
				  "record, and use 'dwell report'");
	// A wait's own address is always in the scheduler, so only its stack says anything.
	if (capture->waits && capture->stacks.method == STACKS_NONE)
		capture->stacks.method = STACKS_WHOLE;
	args->live.profile = (struct profile_settings){
		.stacks = capture->stacks.method != STACKS_NONE && !branches,
		.wakers = capture->waits,
		.branches = branches,
	};
	key_list_require(&table->keys, &args->live.profile, &args->live.naming);
	capture->extras.cpu |= args->live.profile.cpus;
	capture->extras.cgroup |= args->live.profile.cgroups;
	table->children &= args->live.profile.stacks;
	args->view.zeroing = args->live.zeroing;
	args->text.settings = &args->view;
	return NULL;
}

static struct error *show(struct top_args *args, struct capture_thread *thread, bool browsing,
			  struct notes *notes)
{
	pthread_t id;
	struct error *err = thread_start("dwell-top", capture, thread, &id);
	if (err)
		return err;
	if (browsing)
		err = browser_run_live(thread->live, &args->view, notes);
	else
		top_text_follow(&args->text, thread->live);
	bool user_left = live_stop(thread->live);
	pthread_join(id, NULL);
	// The browser's screen is gone, and with it all that was seen of a target that has exited.
	if (browsing && !user_left)
		top_text_print_latest(&args->text, thread->live);
	return error_first(err, thread->failure);
}

static struct error *watch(struct top_args *args, struct capture_thread *thread, bool browsing,
			   struct notes *notes)
{
	struct recording *recording = thread->recorder.recording;
	SCOPED(filter_release) struct filter *filter = NULL;
	struct error *err = filter_create(&args->filter, recording, &filter);
	if (err)
		return err;
	args->live.profile.filter = filter;
	args->live.hurry = browsing;
	args->live.prepare = sweep;
	args->live.describe = describe;
	args->live.context = &thread->recorder;
	SCOPED(live_release) struct live *live = NULL;
	if ((err = live_create(recording, &args->live, &live)))
		return err;
	thread->live = live;

	SCOPED(buffer_deinit) struct buffer title = { 0 };
	put_title(&title, &args->recorder.capture.target);
	args->view.title = buffer_text(&title);
	return show(args, thread, browsing, notes);
}

static struct error *run_top(struct invocation *call, void *untyped_args)
{
	struct top_args *args = untyped_args;
	struct error *err = settle(args, call);
	if (err)
		return command_usage_error(&top_command, call, err);
	bool browsing = !args->stdio && browser_is_possible();
	if (args->tui && !browsing)
		return error_hint(error_create(0, "the browser needs a terminal"), "use --stdio");
	struct capture_thread thread = { 0 };
	err = recorder_open(&thread.recorder, &args->recorder, call);
	if (!err)
		err = watch(args, &thread, browsing, call->notes);
	recorder_close(&thread.recorder);
	return err;
}

static void deinit(void *args)
{
	recorder_args_deinit(&((struct top_args *)args)->recorder);
}

const struct command_spec top_command = {
	.name = "top",
	.summary = "Watch where the time goes, live",
	.usage = "[OPTIONS]",
	.description =
		"Samples the whole machine, or the given processes, threads or CPUs, and shows the "
		"heaviest functions as they change. Samples fade: each counts half as much after five "
		"seconds. With --off-cpu it shows waits too, with their reasons and wakers.\n\n"
		"On a terminal it opens the browser, where ? lists the keys. Otherwise it prints text at "
		"each refresh, until it is interrupted or reads a q. It ends when its target does.",
	.options = options,
	.args_size = sizeof(struct top_args),
	.defaults = &(const struct top_args){ .live.interval_ns = 2 * NS_PER_S,
					      .view.table.children = true },
	.run = run_top,
	.deinit = deinit,
};
