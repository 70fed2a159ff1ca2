#include "stream/inject.h"

#include <inttypes.h>

#include "base/text.h"
#include "cmd/shared/input.h"

struct inject_args {
	struct input_args input;
	struct inject_settings inject;
	int verbosity;
};

#define ARG(field) offsetof(struct inject_args, field)

static const struct option_spec inject_options[] = {
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_file_options },
	{ 'o', "output", ARG_PATH, ARG(inject.path),
	  "The recording to write (default: standard output)" },
	{ 's', "sched-stat", ARG_FLAG, ARG(inject.merge_delays),
	  "Give each sched_stat_* delay to its task and the stack it switched out with" },
	{ 'b', "build-ids", ARG_FLAG, ARG(inject.sampled_build_ids),
	  "Add the build id of each binary that has samples" },
	{ 0, "buildid-all", ARG_FLAG, ARG(inject.all_build_ids),
	  "Add the build id of every mapped binary" },
	{ 0, "convert-callchain", ARG_FLAG, ARG(inject.unwind),
	  "Unwind the stack copies of perf's --call-graph dwarf, and keep only the call chains" },
	{ 'v', "verbose", ARG_COUNT, ARG(verbosity), "Say what was copied and added" },
	{ 'k', "vmlinux", ARG_PATH, ARG(input.pipeline.binaries.vmlinux),
	  "The recorded kernel's image" },
	{ 0, "kallsyms", ARG_PATH, ARG(input.pipeline.binaries.kallsyms),
	  "A copy of the recorded machine's /proc/kallsyms" },
	{ 'j', "jit", ARG_IGNORED, 0,
	  "dwell reads jitdump files as it reports, with no step before" },
	{ 0, "ignore-vmlinux", ARG_IGNORED, 0, "Copying needs no kernel image" },
	{ 0, "unwind-style", ARG_IGNORED, 0, "dwell has one unwinder", "STYLE" },
	{ 'B', "mmap2-buildids", ARG_REFUSED, 0, "-b puts the same ids in the header" },
	{ 0, "mmap2-buildid-all", ARG_REFUSED, 0, "--buildid-all puts the same ids in the header" },
	{ 0, "aslr", ARG_REFUSED, 0, "'dwell export --format folded' leaves addresses out" },
	{ 0, "known-build-ids", ARG_REFUSED, 0, "run inject -b where the binaries are", "LIST" },
	{ 0, "guest-data", ARG_REFUSED, 0,
	  "'dwell kvm --host --guest record' samples both sides at once", "FILE", "" },
	{ 0, "guestmount", ARG_REFUSED, 0, "give it to 'dwell kvm report'", "DIR" },
	{ 0, "itrace", ARG_REFUSED, 0, NO_TRACES, "OPTIONS", "" },
	{ 0, "strip", ARG_REFUSED, 0, NO_TRACES },
	{ 0, "vm-time-correlation", ARG_REFUSED, 0, NO_TRACES, "OPTIONS", "" },
	{ 0 },
};

static void report_counts(const struct inject_args *args, const struct inject_counts *counts,
			  struct notes *notes)
{
	const struct sched_merge_counts *delays = &counts->delays;
	if (args->verbosity)
		notes_add(notes,
			  "copied %" PRIu64 " samples, moved %" PRIu64
			  " delays to their tasks, added %" PRIu64 " build ids",
			  counts->samples, delays->moved, counts->build_ids);
	if (delays->without_switch)
		notes_add(
			notes,
			"%" PRIu64 " of %" PRIu64
			" delays have no earlier sched_switch of their task in the recording, and stay as they are",
			delays->without_switch, delays->without_switch + delays->moved);
	else if (args->inject.merge_delays && !delays->moved)
		notes_add(
			notes,
			"the recording has no sched_stat_* samples; the kernel only makes them after 'sysctl kernel.sched_schedstats=1'");
}

static struct error *run_inject(struct invocation *call, void *parsed)
{
	const struct inject_args *args = parsed;
	if (text_equal(args->inject.path, "-") && isatty(STDOUT_FILENO))
		return error_hint(error_create(0, "a recording is not written to a terminal"),
				  "name a file with -o");
	if (args->inject.unwind && args->inject.merge_delays)
		return error_hint(error_create(0, "-s and --convert-callchain take a run each"),
				  "pipe the one into the other");
	SCOPED(input_close) struct input input = { 0 };
	struct inject_counts counts = { 0 };
	struct error *err = input_open(&input, &args->input, NULL, call);
	if (!err)
		err = inject_run(input.pipeline, &args->inject, &counts);
	if (!err)
		report_counts(args, &counts, call->notes);
	return err;
}

const struct command_spec inject_command = {
	.name = "inject",
	.summary = "Copy a recording, adding build ids or merging scheduler delays",
	.usage = "[OPTIONS]",
	.description =
		"Copies a recording in time order and uncompressed, between files and pipes. Every sample "
		"stays under its own event.\n\n"
		"With -s, each sample of sched_stat_sleep, _wait, _blocked and _iowait gets the thread, "
		"name and switch-out stack of the task that was delayed, and the delay as its period. One "
		"recording then gives a profile of each kind of delay. 'record --off-cpu' needs no such "
		"step.",
	.options = inject_options,
	.args_size = sizeof(struct inject_args),
	.defaults = &(struct inject_args){ .inject.path = "-" },
	.no_operands = true,
	.run = run_inject,
};
