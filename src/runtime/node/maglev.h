// The functions, and the places in them, of the calls in Maglev's code.
//
// Maglev makes no table of positions. But if its code is thrown away during a call, V8 must rebuild
// the interpreter's frames, so each call has a "translation" that lists them. Between calls there
// is nothing to tell a line, or an inlined function, by.
#pragma once

#include "runtime/node/heap.h"

// One function at one call. A call's frames follow each other, from the code's own inwards.
struct maglev_frame {
	uint32_t return_offset; // In the code.
	uint32_t depth; // 0 for the code's own function.
	uint32_t literal; // The function's index among the code's literals.
	int32_t bytecode_offset;
};
typedef VECTOR(struct maglev_frame) maglev_frame_vector;

// Appends those of all calls, in the order of the code. `end` is where its instructions end.
bool maglev_find_frames(struct v8_heap *heap, uint64_t deopt, uint64_t end,
			maglev_frame_vector *out);
