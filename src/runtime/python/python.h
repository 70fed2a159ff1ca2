// CPython, from 3.9 on. walker.h finds its frames, and code.c names them.
#pragma once

#include "runtime/python/layout.h"
#include "runtime/runtime.h"

extern const struct runtime python_runtime;

// The part of `attach` that needs no file. The range is that of the interpreter's loop. Returns
// false if the layout cannot be right.
bool python_set_up(struct runtime_process *process, struct python_config config,
		   uint64_t loop_start, uint64_t loop_size);
