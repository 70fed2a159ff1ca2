// PHP's structs, as its walker and its reader see them. What may differ between versions is in
// struct php_layout. tools/php_layouts.py checks the rest against each version's headers.
#pragma once

#include "runtime/walker_abi.h"

// The start of zend_execute_data.
struct php_call {
	uint64_t opline, unused[2], function, object;
	uint32_t flags, argument_count;
	uint64_t previous;
};

// The start of zend_function.
struct php_function_head {
	uint8_t type;
	uint64_t name, scope;
};

// The members of a user function's zend_op_array that say where it is.
struct php_source {
	uint64_t file;
	uint32_t first_line, last_line;
};

// A zend_string, whose bytes follow.
struct php_string {
	uint64_t unused, hash, length;
};

enum {
	FUNCTION_INTERNAL = 1, // Written in C.
	CALL_FLAG_TOP = 1 << 17, // It was called from C.
	CLASS_NAME = 8,
	OPLINE_SIZE = 32,
	OPLINE_LINE = 24,
};

struct php_layout {
	uint32_t globals_call, function_source, function_oplines, function_opline_count; // Offsets.
};

struct php_version {
	const char *build_id;
	struct php_layout layout;
};

extern const struct php_version php_versions[]; // Ends in zeroes.

struct php_config {
	struct php_layout layout;
	uint64_t globals;
	// Indexes of walker_state.registers. Built with GCC, the interpreter keeps these two in
	// registers.
	uint32_t call_register, opline_register;
};

// A raw frame's function is its zend_function, and its position the line, with this flag.
#define PHP_FRAME_IS_ENTRY (1ULL << 32)

// Each request frees its functions, and the next puts others at their addresses. So a function's
// identity is that of its name, its class's name and its file, starting from its first line.
WALKER_INLINE uint64_t php_identity_add(uint64_t identity, uint64_t address,
					const struct php_string *string)
{
	return identity_mix(identity_mix(identity, string->hash ? string->hash : address),
			    string->length);
}
