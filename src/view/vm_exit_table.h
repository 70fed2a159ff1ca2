// The table of `kvm stat report`, in perf's layout.
#pragma once

#include "analysis/kvm/vm_exits.h"

// Sorts the rows by their count, or by their average time.
void vm_exit_table_print(FILE *out, struct vm_exits *exits, bool by_time);
