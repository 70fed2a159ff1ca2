// From the walker's raw frames to methods, blocks and lines.
#pragma once

#include "runtime/interpreter_loop.h"
#include "runtime/ruby/objects.h"

// What has been read from one process. Zeroed, it is empty.
struct ruby_methods {
	struct id_map known;
	size_t bytes;
};

void ruby_methods_deinit(struct ruby_methods *methods);
struct interpreted_frame ruby_methods_find(struct ruby_methods *methods,
					   struct runtime_process *process,
					   const struct ruby_heap *heap,
					   const struct raw_frame *raw);
