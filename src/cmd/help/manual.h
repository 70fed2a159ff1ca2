// Reference pages, made from the commands' own tables.
#pragma once

#include "cmd/commands.h"

// A man page, in roff: the command's, or for NULL that of dwell itself.
void manual_print(FILE *out, const struct command_spec *command);
// What perf has and dwell has not, in Markdown.
void manual_print_not_built(FILE *out);
