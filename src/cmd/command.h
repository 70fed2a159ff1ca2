// How a command is called.
#pragma once

#include "base/notes.h"
#include "cmd/command_spec.h"

enum { STATUS_FAILURE = 1, STATUS_USAGE = 129 }; // perf's status for a bad command line.

// Which side of a virtual machine `kvm` asks the command under it to look at.
struct guest_args {
	bool host, guest;
	const char *kallsyms, *modules, *vmlinux, *mount;
	const char *file; // The recording's name, unless the command is given another.
};

struct invocation {
	char **command_line; // dwell's whole argv, untouched, for the file's header.
	struct operands operands; // The words that are not options.
	struct notes *notes; // They go to standard error, unless `quiet`.
	bool quiet;
	const struct guest_args *guest; // NULL outside `kvm`.
	int status; // To exit with. If it is still 0 after an error, the command's default is used.
};

// Parses `call->operands` as the command's options and runs it, or prints its help.
struct error *command_run(const struct command_spec *command, struct invocation *call);
// The same on top of arguments that the caller owns, and may have parsed into before.
struct error *command_run_with(const struct command_spec *command, struct invocation *call,
			       void *args);

// The first operand, or "" if there is none.
static inline const char *operands_first(const struct operands *operands)
{
	return operands->count ? operands->words[0] : "";
}

static inline void operands_drop_first(struct operands *operands)
{
	operands->words++;
	operands->count--;
}

// Whether a word names a subcommand. As in perf, three letters are enough.
bool word_abbreviates(const char *word, const char *name);

// Marks an error as a mistake in the command line, and points to --help unless it has a hint.
struct error *command_usage_error(const struct command_spec *command, struct invocation *call,
				  struct error *err);

extern const struct command_spec annotate_command, archive_command, buildid_cache_command,
	buildid_list_command, check_command, data_command, diff_command, doctor_command,
	evlist_command, export_command, help_command, inject_command, kallsyms_command, kvm_command,
	list_command, lock_command, probe_command, record_command, report_command, run_command,
	sched_command, script_command, stat_command, top_command, trace_command, version_command;
