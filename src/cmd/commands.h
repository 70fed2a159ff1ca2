// The list of commands.
#pragma once

#include "cmd/command.h"

extern const struct command_spec *const commands[]; // Ends in NULL.

// A command of perf's that is not built.
struct missing_command {
	const char *name;
	const char *instead;
};
extern const struct missing_command missing_commands[]; // Ends in a zeroed row.

struct error *command_find(const char *name, const struct command_spec **out);

// Every command, each followed by those nested in it.
typedef VECTOR(const struct command_spec *) command_vector;
void commands_flatten(command_vector *out);
