// The names that perf gives to the registers of a sample.
#pragma once

#include "base/error.h"
#include "format/recording.h"

// NULL if the architecture has no register of that number.
const char *arch_register_name(enum arch arch, unsigned number);

// "ax,bx", in either case, or "all": the mask that asks the kernel for those.
struct error *registers_parse(enum arch arch, const char *text, uint64_t *mask);
