// The text of --help.
#pragma once

#include "base/buffer.h"
#include "cmd/command_spec.h"

static inline bool option_is_built(const struct option_spec *option)
{
	return option->kind != ARG_IGNORED && option->kind != ARG_REFUSED;
}

void usage_print(FILE *out, const struct command_spec *command);
void usage_print_overview(FILE *out, const struct command_spec *const *commands);
// Appends "-F, --freq N".
void usage_spell_option(struct buffer *out, const struct option_spec *option);
