// The kernel's static variables, which kallsyms lists only with CONFIG_KALLSYMS_ALL.
#pragma once

#include "binary/binary.h"
#include "binary/symbol_table.h"

// Fills an empty table, by the addresses of the recorded boot. It stays empty if there is no list.
void kernel_list_variables(struct binary *kernel, struct symbol_table *out);
