// The functions of Python, Java and so on that a recording has met. Each language is a binary of
// the kind BINARY_LANGUAGE, in which an offset stands for a function and a line.
#pragma once

#include "binary/binary_set.h"
#include "format/language.h"

struct function_table;

struct function_table *function_table_create(struct binary_set *binaries);
void function_table_destroy(struct function_table *table);

// While recording: the function's number, which equal functions share; 0 once the table is full.
uint32_t function_table_intern(struct function_table *table,
			       const struct language_function *function);
// While reading: takes in a function under the number that the file gives it.
void function_table_put(struct function_table *table, uint32_t number,
			const struct language_function *function);
// The binary of a function's language, or NULL if the number is not known.
struct binary *function_table_binary(const struct function_table *table, uint32_t number);

static inline uint64_t language_offset(uint32_t function, uint32_t line)
{
	return (uint64_t)function << LINE_BITS | line;
}

// The function at an offset; NULL in any other kind of binary.
const struct language_function *binary_language_function(const struct binary *binary,
							 uint64_t offset);
