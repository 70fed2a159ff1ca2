// The description of a command, from which its help, man page and completions are made.
#pragma once

#include "base/options.h"

struct invocation;

struct command_spec {
	const char *name; // "stat", and for one of its subcommands "stat record".
	const char *summary; // One line.
	const char *usage; // What follows the name: "[OPTIONS] [--] COMMAND".
	const char *description; // Paragraphs for --help and the man page, split by blank lines.
	const struct option_spec *options;
	size_t args_size; // Of the struct that `options` fills.
	const void *defaults; // That struct before parsing, or NULL for zeroes.
	bool runs_command; // Options end at the first operand.
	bool no_operands; // Any word that is not an option is a mistake.
	int failure_status; // For every error, if not the usual ones.
	struct error *(*run)(struct invocation *call, void *args);
	void (*deinit)(void *args); // Frees what ARG_CUSTOM options allocated; may be NULL.
	// The commands that its first operand may name; ends in NULL. `run` picks one.
	const struct command_spec *const *subcommands;
};

// Whether it exists only under another command, as "stat record" does.
static inline bool command_is_nested(const struct command_spec *command)
{
	return strchr(command->name, ' ');
}
