#include "cmd/commands.h"

#include "base/text.h"

const struct command_spec *const commands[] = {
	&run_command,		&record_command,   &report_command,
	&script_command,	&annotate_command, &diff_command,
	&top_command,		&export_command,   &stat_command,
	&trace_command,		&sched_command,	   &lock_command,
	&list_command,		&probe_command,	   &inject_command,
	&kvm_command,		&evlist_command,   &buildid_list_command,
	&buildid_cache_command, &archive_command,  &data_command,
	&kallsyms_command,	&check_command,	   &doctor_command,
	&version_command,	&help_command,	   NULL,
};

const struct missing_command missing_commands[] = {
	{ "timechart", "the page that 'dwell run' writes has a timeline" },
	{ "ftrace", "use 'dwell probe', or trace-cmd" },
	{ "kmem", "record -e 'kmem:*' -g" },
	{ "kwork", "record -e 'irq:*,workqueue:*'" },
	{ "mem", "record -d and read it with 'dwell script'" },
	{ "c2c", "use perf" },
	{ "iostat", "'dwell stat' counts uncore events" },
	{ "daemon", "run 'dwell record --switch-output' from a systemd unit" },
	{ "config", "dwell has no configuration file" },
	{ "test", "'dwell doctor' checks the machine" },
	{ "bench", "use perf" },
	{ 0 },
};

struct error *command_find(const char *name, const struct command_spec **out)
{
	struct spelling spelling = { .word = name };
	for (const struct command_spec *const *command = commands; *command; command++) {
		if (text_equal((*command)->name, name)) {
			*out = *command;
			return NULL;
		}
		spelling_offer(&spelling, (*command)->name);
	}
	for (const struct missing_command *missing = missing_commands; missing->name; missing++)
		if (text_equal(missing->name, name))
			return error_hint(error_create(0, "perf's command '%s' is not built", name),
					  "%s", missing->instead);
	struct error *err = error_create(0, "'%s' is not a command", name);
	return spelling.best ? error_hint(err, "did you mean '%s'?", spelling.best) :
			       error_hint(err, "see 'dwell --help'");
}

void commands_flatten(command_vector *out)
{
	for (const struct command_spec *const *command = commands; *command; command++) {
		vector_push(out, *command);
		for (const struct command_spec *const *sub = (*command)->subcommands; sub && *sub;
		     sub++)
			if (command_is_nested(*sub))
				vector_push(out, *sub);
	}
}
