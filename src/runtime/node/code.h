// The machine code that Sparkplug, Maglev and TurboFan have made, by address.
//
// A closure does not say which code its frame runs: a loop may have been replaced on the stack, and
// the closure may have newer code by now. So code is found from the address alone.
#pragma once

#include "runtime/node/function.h"

struct inlined_call {
	uint32_t function; // The one that was inlined, or UNKNOWN_FUNCTION.
	uint32_t line, caller; // Where it is called. `caller` is 0 for the code's own function.
};

// Code is freed and its address used again. These tell the new from the old.
struct code_identity {
	uint64_t object, deopt, positions, size;
};

struct js_code {
	uint64_t start;
	struct code_identity identity;
	uint64_t checked_epoch;
	uint32_t function;
	uint32_t frameless_size; // Sparkplug's code has no frame in its first so many bytes.
	line_table lines;
	VECTOR(struct inlined_call) calls; // A line's `inlining` counts these from 1.
};

// Set the first, and zero the rest.
struct js_code_map {
	struct js_functions *functions;
	VECTOR(struct js_code) by_start;
	size_t bytes; // Roughly what that holds.
};

void js_code_map_clear(struct js_code_map *map);

// These results last until the next js_code_find. Code that was met before and is still there.
const struct js_code *js_code_known(struct js_code_map *map, uint64_t address);
// Any code at the address, provided that it is this function's.
const struct js_code *js_code_find(struct js_code_map *map, uint64_t address,
				   const struct js_function *function);
