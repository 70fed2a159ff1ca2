// What Node's walker is told about V8, and the rules that it shares with the reader.
#pragma once

#include "runtime/walker_abi.h"

// Offsets count from an object's start.
struct v8_walker_layout {
	uint64_t text_start, text_end; // The code of the file that holds V8.
	uint64_t exit_frames; // A bit for each type of frame by which V8's code calls C++.
	uint32_t function_shared, shared_script, shared_literal_id, script_id;
	uint32_t map_type, shared_type, bytecode_type, bytecode_data;
	uint32_t entry_to_exit; // How far below an entry frame the previous exit frame is saved.
	uint32_t offset_register, bytecode_register; // The interpreter's, by perf's numbers.
};

// A raw frame's `function` is its SharedFunctionInfo, and its `stack_address` its frame pointer.
// Its `position` is a bytecode offset plus this bias, or 0 if the frame is not interpreted.
enum { BYTECODE_BIAS = 2 };

// A word with its lowest bit set refers to an object. Any other is a small integer (a Smi).
static inline bool v8_is_object(uint64_t word)
{
	return (word & 7) == 1;
}

static inline int32_t v8_smi(uint64_t word)
{
	return (int32_t)(word >> 32);
}

// A frame of V8's own has its type where a function's frame has its context.
static inline uint64_t v8_frame_marker(uint32_t type)
{
	return (uint64_t)type << 1;
}

// The collector moves a function, but these two numbers stay with it.
static inline uint64_t v8_identity(uint64_t script_id_word, uint32_t literal_id)
{
	return (script_id_word & ~(uint64_t)UINT32_MAX) | literal_id;
}
