#include "base/thread.h"
#include "base/units.h"
#include "cmd/shared/code_options.h"
#include "cmd/shared/recorder.h"
#include "cmd/shared/table_options.h"
#include "view/browser/browser.h"
#include "view/health_text.h"
#include "view/report/top_text.h"
#include "view/text/terminal.h"

struct top_args {
	struct recorder_args recorder;
	struct filter_settings filter;
	struct live_settings live;
	struct browser_settings view;
	struct top_text text;
	struct table_args table;
	const char *fields;
	bool stdio;
};

#define ARG(field) offsetof(struct top_args, field)

static const struct option_spec options[] = {
	{ 'd', "delay", ARG_SECONDS, ARG(live.interval_ns),
	  "Time between refreshes (default: 2s)" },
	{ 'z', "zero", ARG_FLAG, ARG(live.zeroing),
	  "Start from zero at each refresh, rather than let samples fade" },
	{ 0, "stdio", ARG_FLAG, ARG(stdio), "Print text at each refresh, also on a terminal" },
	{ 0, "duration", ARG_SECONDS, ARG(recorder.capture.duration_ns), "Stop after this long" },
	{ 0, "children", ARG_FLAG, ARG(view.table.children),
	  "With stacks, count callees in their callers too (default)" },
	{ 'n', "show-nr-samples", ARG_FLAG, ARG(view.show_counts), "Show each row's samples" },
	{ 0, "show-total-period", ARG_FLAG, ARG(view.show_periods), "Show each row's period" },
	{ 0, "percent-limit", ARG_DOUBLE, ARG(view.percent_limit),
	  "Leave out rows with a smaller share", "PERCENT" },
	{ 'E', "entries", ARG_U64, ARG(text.style.max_rows), "In text, show this many rows" },
	{ 0, "fields", ARG_STRING, ARG(fields), "Print text with these columns, as report -F",
	  "FIELDS" },
	{ 'H', "hierarchy", ARG_FLAG, ARG(text.style.hierarchy),
	  "Print text with rows nested by the sort keys" },
	{ 'f', "count-filter", ARG_U64, ARG(text.least_count),
	  "In text, leave out rows with fewer samples" },
	{ 'K', "hide_kernel_symbols", ARG_FLAG, ARG(live.hide_kernel),
	  "Leave out samples in the kernel" },
	{ 'U', "hide_user_symbols", ARG_FLAG, ARG(live.hide_user),
	  "Leave out samples in user space" },
	{ 0, "comms", ARG_NAMES, ARG(filter.comms), "Only threads with these names" },
	{ 0, "dsos", ARG_NAMES, ARG(filter.dsos), "Only samples in these binaries" },
	{ 0, "symbols", ARG_NAMES, ARG(filter.symbols), "Only samples in these functions" },
	{ 0, "force", ARG_FLAG, ARG(recorder.pipeline.binaries.force),
	  "Read perf maps that belong to another user" },
	{ .kind = ARG_TABLE, .offset = ARG(recorder.pipeline.frames), .table = frame_options },
	{ 0, "max-stack", ARG_U64, ARG(recorder.pipeline.max_frames),
	  "Leave out callers beyond this depth" },
	{ 'w', "column-widths", ARG_IGNORED, 0, "Columns fit themselves to the screen", "WIDTHS" },
	{ 0, "overwrite", ARG_IGNORED, 0, "The rings are drained all the time" },
	{ 0, "all-cgroups", ARG_IGNORED, 0, "--sort cgroup is enough" },
	{ 0, "namespaces", ARG_IGNORED, 0, "Each process's namespaces are always followed" },
	{ 0, "no-bpf-event", ARG_IGNORED, 0, "Naming BPF programs costs nothing" },
	{ 'r', "realtime", ARG_IGNORED, 0, "The rings are read at raised priority", "PRIORITY" },
	{ 0, "num-thread-synthesize", ARG_IGNORED, 0, "/proc is read as needed", "N" },
	{ 0, "proc-map-timeout", ARG_IGNORED, 0, "/proc is read as needed", "MS" },
	{ 'b', "branch-any", ARG_REFUSED, 0, "give it to 'dwell record', and then report" },
	{ 'j', "branch-filter", ARG_REFUSED, 0, "give it to 'dwell record', and then report" },
	{ 0, "branch-history", ARG_REFUSED, 0,
	  "record with -b, and use 'dwell script -F +brstacksym'" },
	{ 0, "group", ARG_REFUSED, 0, "write the group as -e '{a,b}'" },
	{ 'D', "dump-symtab", ARG_REFUSED, 0, "use nm" },
	{ 0, "sym-annotate", ARG_REFUSED, 0, "press a in the browser" },
	{ 0, "group-sort-idx", ARG_REFUSED, 0, "press Tab in the browser to switch events" },
	{ 0, "raw-trace", ARG_REFUSED, 0, "record, and read the fields with 'dwell script'" },
	{ 0, "stitch-lbr", ARG_REFUSED, 0, "-g gives whole stacks" },
	{ 0, "switch-on", ARG_REFUSED, 0, "record, and choose a range with 'dwell report --time'" },
	{ 0, "switch-off", ARG_REFUSED, 0,
	  "record, and choose a range with 'dwell report --time'" },
	{ 0, "show-on-off-events", ARG_REFUSED, 0, "it serves --switch-on, which is not built" },
	{ .kind = ARG_TABLE, .offset = ARG(recorder), .table = recorder_target_options },
	{ .kind = ARG_TABLE, .offset = ARG(recorder), .table = recorder_sampling_options },
	{ .kind = ARG_TABLE, .offset = ARG(recorder), .table = recorder_stack_options },
	{ .kind = ARG_TABLE, .offset = ARG(recorder.pipeline.binaries), .table = symbol_options },
	{ .kind = ARG_TABLE, .offset = ARG(table), .table = table_options },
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
	struct recording so_far = *recorder->recording;
	so_far.health.capture.complete = true; // That it is still running is no fault here.
	health_put_line(&snapshot->health, &so_far);
	health_warnings(&so_far, &snapshot->warnings);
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

static struct error *choose_columns(struct top_args *args)
{
	struct field_list *fields = &args->text.style.fields;
	struct key_list *keys = &args->view.table.keys;
	struct error *err = args->fields ? field_list_parse(fields, args->fields) : NULL;
	field_list_collect_keys(fields, keys);
	if (!err && (args->table.sort || !keys->count))
		err = key_list_parse(keys, args->table.sort ?: "dso,sym");
	if (err || args->fields)
		return err;
	if (args->view.table.children)
		field_list_add_measure(fields, MEASURE_CHILDREN);
	field_list_add_measure(fields, MEASURE_OVERHEAD);
	if (args->view.show_counts)
		field_list_add_measure(fields, MEASURE_SAMPLES);
	if (args->view.show_periods)
		field_list_add_measure(fields, MEASURE_PERIOD);
	return NULL;
}

// Settles what must be known before the events are opened.
static struct error *settle(struct top_args *args, const struct invocation *call)
{
	struct capture_settings *capture = &args->recorder.capture;
	struct table_settings *table = &args->view.table;
	if (call->operands.count)
		return error_hint(error_create(0, "top takes no command"),
				  "start it and give -p PID, or use 'dwell run'");
	if (args->live.interval_ns < SHORTEST_DELAY_NS)
		return error_create(0, "the delay must be 0.1 s at least");
	// A wait's own address is always in the scheduler, so only its stack says anything.
	if (capture->waits && capture->stacks.method == STACKS_NONE)
		capture->stacks.method = STACKS_WHOLE;
	table->trees = capture->stacks.method != STACKS_NONE;
	table->children &= table->trees && !args->text.style.hierarchy;
	table->waits_end_in_user = true;
	args->live.profile =
		(struct profile_settings){ .stacks = table->trees, .wakers = capture->waits };
	args->view.zeroing = args->live.zeroing;
	struct error *err = choose_columns(args);
	if (!err && (field_list_has_latency(&args->text.style.fields) ||
		     key_list_has(&table->keys, KEY_PARALLELISM)))
		return error_hint(
			error_create(0, "top does not follow latency and parallelism"),
			"use 'dwell record --latency', and then 'dwell report --latency'");
	capture->extras.cpu |= key_list_has(&table->keys, KEY_CPU);
	capture->extras.cgroup |= key_list_has(&table->keys, KEY_CGROUP);
	return err;
}

static struct error *show(struct top_args *args, struct capture_thread *thread, bool browsing,
			  struct notes *notes)
{
	pthread_t id;
	struct error *err = thread_start("dwell-top", capture, thread, &id);
	if (err)
		return err;
	SCOPED(snapshot_deinit) struct snapshot last = { 0 };
	if (browsing)
		err = browser_run_live(thread->live, &args->view, notes, &last);
	else
		err = top_text_follow(&args->text, thread->live);
	bool user_left = live_stop(thread->live);
	pthread_join(id, NULL);
	// The browser's screen is gone, and with it all that was seen of a target that has exited.
	if (browsing && !user_left) {
		live_take(thread->live, &last);
		top_text_print(&args->text, &last);
	}
	return error_first(err, thread->failure);
}

static struct error *watch(struct top_args *args, struct capture_thread *thread, bool browsing,
			   struct notes *notes)
{
	struct recording *recording = thread->recorder.recording;
	SCOPED(filter_release) struct filter *filter = NULL;
	struct error *err = filter_create(&args->filter, recording, &filter);
	if (err || (err = table_args_prepare(&args->table, recording, &args->view.table,
					     &args->live.profile, &args->live.naming)))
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
	args->view.title = args->text.title = buffer_text(&title);
	args->text.table = args->view.table;
	args->text.style.percent_limit = args->view.percent_limit;
	args->text.style.colours = colour_wanted(COLOUR_AUTO, STDOUT_FILENO);
	return show(args, thread, browsing, notes);
}

static struct error *run_top(struct invocation *call, void *untyped_args)
{
	struct top_args *args = untyped_args;
	struct error *err = settle(args, call);
	if (err)
		return command_usage_error(&top_command, call, err);
	bool browsing = !args->stdio && !args->fields && !args->text.style.hierarchy &&
			browser_is_possible();
	struct capture_thread thread = { 0 };
	err = recorder_open(&thread.recorder, &args->recorder, call);
	if (!err)
		err = watch(args, &thread, browsing, call->notes);
	recorder_close(&thread.recorder);
	return err;
}

static void deinit(void *untyped_args)
{
	struct top_args *args = untyped_args;
	recorder_args_deinit(&args->recorder);
	table_args_deinit(&args->table);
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
					      .view.table.children = true,
					      .text.style.graph = GRAPH_DEFAULTS },
	.run = run_top,
	.deinit = deinit,
};
