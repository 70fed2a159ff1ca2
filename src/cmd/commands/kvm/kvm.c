#include "cmd/commands/kvm/kvm_stat.h"
#include "cmd/shared/guest_options.h"

#define GUEST(field) offsetof(struct guest_args, field)

static const struct option_spec kvm_options[] = {
	{ 0, "host", ARG_FLAG, GUEST(host), "Look at the host too" },
	{ 0, "guest", ARG_FLAG, GUEST(guest),
	  "Look at guests (default; --host --no-guest leaves them out)" },
	{ .kind = ARG_TABLE, .table = guest_symbol_options },
	{ 'i', "input", ARG_PATH, GUEST(file), "The recording to read" },
	{ 'o', "output", ARG_PATH, GUEST(file), "The recording to write" },
	{ 'v', "verbose", ARG_IGNORED, 0, "Notes are always shown" },
	{ 0, "guest-code", ARG_REFUSED, 0, "name the guest's symbols with --guestkallsyms" },
	{ 0 },
};

static const char *default_file(const struct guest_args *sides)
{
	if (sides->host)
		return sides->guest ? "perf.data.kvm" : "perf.data.host";
	return "perf.data.guest";
}

static struct error *run_kvm(struct invocation *call, void *parsed)
{
	struct guest_args *args = parsed;
	args->guest |= !args->host;
	if (!args->file)
		args->file = default_file(args);
	call->guest = args;
	const char *word = operands_first(&call->operands);
	for (const struct command_spec *const *sub = kvm_command.subcommands; *sub; sub++) {
		if (!word_abbreviates(word, (*sub)->name) || command_is_nested(*sub))
			continue;
		operands_drop_first(&call->operands);
		return *sub == &stat_command ? kvm_run_stat(call) : command_run(*sub, call);
	}
	struct error *err = *word ? error_create(0, "kvm has no command '%s'", word) :
				    error_create(0, "kvm needs a command");
	return command_usage_error(
		&kvm_command, call,
		error_hint(err, "use record, report, diff, top, buildid-list or stat"));
}

static const struct command_spec *const subcommands[] = {
	&record_command,
	&report_command,
	&diff_command,
	&top_command,
	&buildid_list_command,
	&stat_command,
	&kvm_stat_record_command,
	&kvm_stat_report_command,
	NULL,
};

const struct command_spec kvm_command = {
	.name = "kvm",
	.summary = "Profile virtual machines from their host",
	.usage = "[OPTIONS] record|report|diff|top|buildid-list|stat [ARGUMENTS]",
	.description =
		"Runs one of these commands on the time that KVM guests run, and with --host on the host's "
		"time too. The recording is perf.data.guest, with --host perf.data.kvm, and with --host "
		"--no-guest perf.data.host. A guest's kernel gets names from copies of its files; without "
		"them its samples are still counted.\n\n"
		"'kvm stat' counts events as 'stat' does. 'kvm stat record' and 'kvm stat report' tell why "
		"virtual CPUs leave their guests, and for how long.",
	.options = kvm_options,
	.args_size = sizeof(struct guest_args),
	.defaults = &(struct guest_args){ .guest = true },
	.runs_command = true,
	.run = run_kvm,
	.subcommands = subcommands,
};
