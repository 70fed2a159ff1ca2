// What Node's walker is told about V8, and the rules that it shares with the reader.
#pragma once

#include "runtime/walker_abi.h"

// Offsets count from an object's start.
struct v8_walker_layout {
	uint32_t function_shared, shared_script, shared_literal_id, script_id;
	uint32_t map_type, shared_type;
};

// A word with its lowest bit set refers to an object. Any other is a small integer (a Smi).
static inline bool v8_is_object(uint64_t word)
{
	return (word & 7) == 1;
}

// The collector moves a function, but these two numbers stay with it.
static inline uint64_t v8_identity(uint64_t script_id_word, uint32_t literal_id)
{
	return (script_id_word & ~(uint64_t)UINT32_MAX) | literal_id;
}
