// The whole names of Java threads. The VM gives the kernel their first 15 bytes, in which the
// threads of one pool look alike.
#pragma once

#include "runtime/hotspot/vm.h"

void heap_symbols_find(struct runtime_process *process, struct heap_symbols *out); // In `attach`.
// Fills `name` for the thread whose stack holds `sp`, if the kernel's name for it is cut.
void java_thread_name(struct vm *vm, uint64_t sp, uint64_t time_ns, char name[COMM_SIZE]);
