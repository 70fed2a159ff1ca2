#include "view/script/script.h"

#include "cmd/shared/guest_options.h"
#include "cmd/shared/input.h"
#include "view/records/records.h"
#include "view/stat/count_script.h"
#include "view/text/terminal.h"

struct script_args {
	struct input_args input;
	struct script_settings script;
	struct guest_args guest;
	struct header_args header;
	uint64_t max_stack;
	bool dump, dump_unsorted, no_itrace;
};

#define ARG(field) offsetof(struct script_args, field)
#define NO_SCRIPTS \
	"dwell embeds no interpreter; pipe 'dwell script -F comm,pid,tid,time,period,event,trace,ip,sym,dso' into your program"

static const struct option_spec script_options[] = {
	{ 'F', "fields", ARG_CUSTOM, ARG(script.fields),
	  "What to print: a list, or changes such as +pid,-period; a prefix hw:, sw:, trace:, raw: or break: limits it to one kind of event",
	  "FIELDS", .parse = field_choice_parse },
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_file_options },
	{ 'G', "hide-call-graph", ARG_FLAG, ARG(script.hide_call_chains),
	  "Print one line for each sample, without its stack" },
	{ 0, "inline", ARG_FLAG, ARG(script.inlines),
	  "Show inlined functions also in perf's frame-pointer stacks" },
	{ 0, "no-inline", ARG_FLAG, ARG(script.no_inlines),
	  "Leave inlined functions out of stacks" },
	{ 0, "max-stack", ARG_U64, ARG(max_stack), "Print at most this many frames of a stack" },
	{ 0, "stop-bt", ARG_NAMES, ARG(script.last_functions),
	  "End each stack at the first of these functions" },
	{ 0, "full-source-path", ARG_FLAG, ARG(script.full_source_path),
	  "Give srcline the whole path of each file" },
	{ 0, "ns", ARG_FLAG, ARG(script.nanoseconds), "Print times to the nanosecond" },
	{ 0, "reltime", ARG_FLAG, ARG(script.time_since_start), "Count times from the first line" },
	{ 0, "deltatime", ARG_FLAG, ARG(script.time_since_previous),
	  "Count each time from the line before" },
	{ 'L', "Latency", ARG_FLAG, ARG(script.latency_layout),
	  "Print thread names and CPUs in narrow columns" },
	{ 'd', "debug-mode", ARG_REFUSED, 0, "'dwell report --health' tells what was lost" },
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_filter_options },
	{ 0, "switch-on", ARG_STRING, ARG(script.switch_on),
	  "Print samples only after one of this event", "EVENT" },
	{ 0, "switch-off", ARG_STRING, ARG(script.switch_off),
	  "Stop printing after a sample of this event", "EVENT" },
	{ 0, "show-on-off-events", ARG_FLAG, ARG(script.show_switching_samples),
	  "Print the samples that switch on and off too" },
	{ 0, "show-task-events", ARG_FLAG, ARG(script.show.tasks),
	  "Print forks, execs, renames and exits" },
	{ 0, "show-mmap-events", ARG_FLAG, ARG(script.show.mappings), "Print mappings" },
	{ 0, "show-switch-events", ARG_FLAG, ARG(script.show.switches), "Print context switches" },
	{ 0, "show-namespace-events", ARG_FLAG, ARG(script.show.namespaces),
	  "Print each task's namespaces" },
	{ 0, "show-cgroup-events", ARG_FLAG, ARG(script.show.cgroups), "Print new cgroups" },
	{ 0, "show-lost-events", ARG_FLAG, ARG(script.show.lost),
	  "Print where the kernel lost records" },
	{ 0, "show-round-events", ARG_FLAG, ARG(script.show.rounds),
	  "Print the end of each round of records" },
	{ 0, "show-bpf-events", ARG_FLAG, ARG(script.show.bpf),
	  "Print BPF programs as they come and go" },
	{ 0, "show-text-poke-events", ARG_FLAG, ARG(script.show.text_pokes),
	  "Print changes to the kernel's code" },
	{ .kind = ARG_TABLE, .offset = ARG(header), .table = header_options },
	{ 'D', "dump-raw-trace", ARG_FLAG, ARG(dump), "Print every record, as bytes and decoded" },
	{ 0, "dump-unsorted-raw-trace", ARG_FLAG, ARG(dump_unsorted),
	  "The same, in the order of the file" },
	{ 0, "no-itrace", ARG_FLAG, ARG(no_itrace), "Step over hardware traces without a note" },
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_name_options },
	{ .kind = ARG_TABLE, .offset = ARG(guest), .table = guest_symbol_options },
	{ 'a', "all-cpus", ARG_IGNORED, 0, "All CPUs are printed unless -C says otherwise" },
	{ 'v', "verbose", ARG_IGNORED, 0, "Notes are always shown" },
	{ 0, "addr2line", ARG_IGNORED, 0, "dwell reads debug information by itself", "PATH" },
	{ 0, "unwind-style", ARG_IGNORED, 0, "dwell has one unwinder", "STYLE" },
	{ 0, "merge-callchains", ARG_IGNORED, 0, "Deferred call chains always join their samples" },
	{ 0, "no-merge-callchains", ARG_REFUSED, 0, "-D prints the records as they are" },
	{ 's', "script", ARG_REFUSED, 0, NO_SCRIPTS, "FILE" },
	{ 'g', "gen-script", ARG_REFUSED, 0, NO_SCRIPTS, "LANGUAGE" },
	{ 'l', "list", ARG_REFUSED, 0, NO_SCRIPTS },
	{ 0, "dlfilter", ARG_REFUSED, 0, NO_SCRIPTS, "FILE" },
	{ 0, "dlarg", ARG_REFUSED, 0, NO_SCRIPTS, "ARGUMENT" },
	{ 0, "list-dlfilters", ARG_REFUSED, 0, NO_SCRIPTS },
	{ 0, "itrace", ARG_REFUSED, 0, NO_TRACES, "OPTIONS", "" },
	{ 0, "call-trace", ARG_REFUSED, 0, NO_TRACES },
	{ 0, "call-ret-trace", ARG_REFUSED, 0, NO_TRACES },
	{ 0, "insn-trace", ARG_REFUSED, 0, NO_TRACES },
	{ 0, "graph-function", ARG_REFUSED, 0, NO_TRACES, "NAMES" },
	{ 0, "xed", ARG_REFUSED, 0, NO_TRACES },
	{ 0, "max-blocks", ARG_REFUSED, 0, NO_TRACES, "N" },
	{ 0, "guest-code", ARG_REFUSED, 0, "name the guest's symbols with --guestkallsyms" },
	{ 0, "addr-range", ARG_REFUSED, 0, "choose functions with -S", "N" },
	{ 0, "per-event-dump", ARG_REFUSED, 0, "split the output by its event column" },
	{ 0, "show-kernel-path", ARG_REFUSED, 0, "'dwell buildid-list' has the paths of modules" },
	{ 0, "stitch-lbr", ARG_REFUSED, 0,
	  "dwell never joins stacks by guessing; 'record -g' gives whole ones" },
	{ 0 },
};

static struct error *print_samples(struct input *input, const struct script_args *args,
				   struct notes *notes)
{
	SCOPED(script_release) struct script *script = NULL;
	struct error *err =
		script_create(stdout, &args->script, input->recording, input->filter, &script);
	if (err)
		return err;
	if (input->recording->has_hardware_trace && !args->no_itrace)
		notes_add(
			notes,
			"%s holds a hardware trace, which dwell does not decode; only its samples are printed",
			input->path);
	err = input_read(input, script_as_sink(script));
	err = error_first(err, script_flush(script));
	if (!err && !script_as_sink(script)->done)
		warn_of_health(input->recording, notes);
	return err;
}

static struct error *print_counts(struct input *input)
{
	SCOPED(count_script_deinit) struct count_script script = { 0 };
	count_script_init(&script, stdout, input->recording);
	return input_read(input, &script.sink);
}

static struct error *run_script(struct invocation *call, void *parsed)
{
	struct script_args *args = parsed;
	if (call->operands.count)
		return command_usage_error(&script_command, call,
					   error_hint(error_create(0, "cannot run the script '%s'",
								   call->operands.words[0]),
						      NO_SCRIPTS));
	if (args->script.time_since_start && args->script.time_since_previous)
		return command_usage_error(
			&script_command, call,
			error_create(0, "--reltime and --deltatime exclude each other"));
	args->input.pipeline.max_frames = args->max_stack;
	args->input.pipeline.file_order = args->dump_unsorted;
	call->guest = &args->guest;
	SCOPED(input_close) struct input input = { 0 };
	struct error *err = input_open(&input, &args->input, NULL, call);
	if (err)
		return err;
	SCOPED(pager_stop) struct pager pager = { 0 };
	pager_start(&pager);
	input_print_header(&input, &args->header);
	if (args->header.alone)
		return NULL;
	if (args->dump || args->dump_unsorted)
		return record_dump_print(stdout, input.pipeline);
	if (recording_holds_counts(input.recording))
		return print_counts(&input);
	return print_samples(&input, args, call->notes);
}

const struct command_spec script_command = {
	.name = "script",
	.summary = "Print every sample as text",
	.usage = "[OPTIONS]",
	.description =
		"Prints the samples of a recording in time order, in perf's layout, so that programs which "
		"read 'perf script' work unchanged. A stack follows its sample, leaf first; one that did "
		"not reach its root ends in [truncated].\n\n"
		"The fields for -F are comm, pid, tid, cpu, misc, tod, time, period, event, trace, addr, "
		"data_src, weight, ins_lat, cgroup, ip, sym, symoff, dso, srcline, iregs, uregs, brstack, "
		"brstacksym, brstackoff, phys_addr, data_page_size and code_page_size, and for waits reason "
		"and waker. They are printed in a fixed order, whatever the order of the list.",
	.options = script_options,
	.args_size = sizeof(struct script_args),
	.run = run_script,
};
