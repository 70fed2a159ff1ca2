// The JavaScript functions of one process. Each is read when it is first met, and then kept.
#pragma once

#include "runtime/node/script.h"

struct js_function {
	uint32_t id; // The recording's.
	uint32_t start_line;
	const struct js_script *script; // NULL if it is one of V8's builtins, and has no id.
	line_table lines; // By bytecode offset.
	uint64_t shared, identity; // Where its SharedFunctionInfo was, and what that held.
	uint64_t bytecode, checked_epoch; // Where its BytecodeArray was last seen, and when.
};

// Set the first two, and zero the rest.
struct js_functions {
	struct runtime_process *process;
	struct v8_heap *heap;
	int32_t tid; // Each worker thread has a heap of its own, and numbers its scripts anew.
	struct id_map functions, scripts;
	struct id_map by_bytecode; // Borrowed from `functions`.
	size_t bytes; // Roughly what those hold.
};

void js_functions_clear(struct js_functions *known);

// The function that the SharedFunctionInfo at `shared` described when it had this identity. NULL
// if it was not met before, and is no longer there.
const struct js_function *js_function_find(struct js_functions *known, uint64_t shared,
					   uint64_t identity);
// The function that is described there now, or NULL.
const struct js_function *js_function_at(struct js_functions *known, uint64_t shared);
// The function whose BytecodeArray this is, if it has been met before; else NULL.
const struct js_function *js_function_by_bytecode(struct js_functions *known, uint64_t bytecode);
// The function that is described at `shared`, provided that this is its BytecodeArray; else NULL.
const struct js_function *js_function_with_bytecode(struct js_functions *known, uint64_t shared,
						    uint64_t bytecode);
// Its BytecodeArray, or 0.
uint64_t js_function_bytecode(struct v8_heap *heap, uint64_t shared);
