#include "cmd/commands/kvm/kvm_stat.h"

#include "base/text.h"
#include "cmd/shared/input.h"
#include "view/vm_exit_table.h"

// Only x86 has ports.
#if defined(__x86_64__)
#define KVM_EVENTS "kvm:kvm_entry,kvm:kvm_exit,kvm:kvm_mmio,kvm:kvm_pio"
#else
#define KVM_EVENTS "kvm:kvm_entry,kvm:kvm_exit,kvm:kvm_mmio"
#endif

static struct error *run_record(struct invocation *call)
{
	char event_flag[] = "--event=" KVM_EVENTS, period_flag[] = "-c1";
	SCOPED(vector_release) VECTOR(char *) words = { 0 };
	vector_push(&words, event_flag);
	vector_push(&words, period_flag);
	for (int i = 0; i <= call->operands.count; i++)
		vector_push(&words, call->operands.words[i]);
	call->operands = (struct operands){ words.items, (int)words.count - 1 };
	// These events fire in the host, whichever side was asked for.
	struct guest_args sides = *call->guest;
	sides.host = true;
	const struct guest_args *asked = call->guest;
	call->guest = &sides;
	struct error *err = command_run(&record_command, call);
	call->guest = asked;
	return err;
}

struct exit_report_args {
	struct input_args input;
	struct vm_exit_settings exits;
	bool by_time;
};

static struct error *parse_view(void *field, const char *value)
{
	static const char *const names[] = { "vmexit", "mmio", "ioport" };
	for (enum vm_exit_view view = 0; view < ARRAY_SIZE(names); view++) {
		if (text_equal(value, names[view])) {
			*(enum vm_exit_view *)field = view;
			return NULL;
		}
	}
	return error_hint(error_create(0, "cannot report '%s'", value),
			  "use vmexit, mmio or ioport");
}

static struct error *parse_key(void *by_time, const char *value)
{
	*(bool *)by_time = text_equal(value, "time");
	if (*(bool *)by_time || text_equal(value, "sample"))
		return NULL;
	return error_hint(error_create(0, "cannot sort by '%s'", value), "use sample or time");
}

#define ARG(field) offsetof(struct exit_report_args, field)

static const struct option_spec exit_report_options[] = {
	{ 0, "event", ARG_CUSTOM, ARG(exits.view),
	  "What a row is: vmexit (default), mmio or ioport", "KIND", .parse = parse_view },
	{ 'k', "key", ARG_CUSTOM, ARG(by_time),
	  "Sort by sample (the count; default) or time (the average)", "KEY", .parse = parse_key },
	{ 0, "vcpu", ARG_INT, ARG(exits.vcpu), "Only this virtual CPU" },
	{ 'p', "pid", ARG_NUMBERS, ARG(exits.pids), "Only these virtual machines" },
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_file_options },
	{ 0, "stdio", ARG_IGNORED, 0, "The table is always plain text" },
	{ 0 },
};

static struct error *run_report(struct invocation *call, void *parsed)
{
	const struct exit_report_args *args = parsed;
	SCOPED(input_close) struct input input = { 0 };
	SCOPED(vm_exits_release) struct vm_exits *exits = NULL;
	struct error *err = input_open(&input, &args->input, NULL, call);
	if (!err)
		err = vm_exits_create(input.recording, &args->exits, &exits);
	if (!err)
		err = input_read(&input, &exits->sink);
	if (err)
		return err;
	vm_exit_table_print(stdout, exits, args->by_time);
	if (!exits->rows.count)
		notes_add(call->notes,
			  "no virtual CPU that was asked for did that during the recording");
	warn_of_health(input.recording, call->notes);
	return NULL;
}

const struct command_spec kvm_stat_report_command = {
	.name = "kvm stat report",
	.summary = "Tell why virtual CPUs left their guests",
	.usage = "[OPTIONS]",
	.description =
		"Counts and times the exits in a recording from 'kvm stat record': by reason, by "
		"memory-mapped address or by port. An exit lasts until its virtual CPU enters the "
		"guest again; one that never does is counted, but not timed.",
	.options = exit_report_options,
	.args_size = sizeof(struct exit_report_args),
	.defaults = &(struct exit_report_args){ .exits.vcpu = -1 },
	.no_operands = true,
	.run = run_report,
};

// For help only: its words are record's.
const struct command_spec kvm_stat_record_command = {
	.name = "kvm stat record",
	.summary = "Record the exits of virtual CPUs",
	.usage = "[RECORD'S OPTIONS] [-- COMMAND]",
	.description =
		"Runs 'record' on KVM's tracepoints for entries, exits, memory-mapped I/O and "
		"ports. Name the virtual machine as for 'record': with -p, -a or a command.",
	.options = (const struct option_spec[]){ { 0 } },
	.runs_command = true,
};

struct error *kvm_run_stat(struct invocation *call)
{
	const char *word = operands_first(&call->operands);
	if (text_equal(word, "live"))
		return error_hint(error_create(0, "'kvm stat live' is not built"),
				  "use 'kvm stat record -a sleep 5', then 'kvm stat report'");
	bool records = word_abbreviates(word, "record");
	if (!records && !word_abbreviates(word, "report"))
		return command_run(&stat_command, call);
	operands_drop_first(&call->operands);
	return records ? run_record(call) : command_run(&kvm_stat_report_command, call);
}
