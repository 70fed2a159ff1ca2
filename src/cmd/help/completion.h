// Shell completions, made from the commands' own tables.
#pragma once

#include "cmd/commands.h"

void completion_print_bash(FILE *out);
void completion_print_zsh(FILE *out);
