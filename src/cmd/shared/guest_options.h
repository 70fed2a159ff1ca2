// The options that name a virtual machine's kernel.
#pragma once

#include "binary/binary_set.h"
#include "cmd/command.h"

// Include this with ARG_TABLE at the offset of a struct guest_args.
extern const struct option_spec guest_symbol_options[];
// Passes on the files that those options name.
void guest_name_files(const struct guest_args *guest, struct binary_settings *binaries);
