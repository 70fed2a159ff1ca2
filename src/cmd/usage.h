// The text of --help.
#pragma once

#include "base/buffer.h"
#include "cmd/commands.h"

void usage_print(FILE *out, const struct command_spec *command);
void usage_print_overview(FILE *out);
// Appends "-F, --freq N".
void usage_spell_option(struct buffer *out, const struct option_spec *option);
