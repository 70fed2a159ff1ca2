// What other commands share with `kvm`.
#pragma once

#include "cmd/command.h"

// Include this with ARG_TABLE at the offset of a struct guest_args.
extern const struct option_spec guest_symbol_options[];
