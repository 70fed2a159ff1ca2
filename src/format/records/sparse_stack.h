// A sparse copy of a stack has only the words that unwinding reads, in the order of their reading.
#pragma once

#include <stdint.h>

struct stack_word {
	uint64_t address, value;
};

struct sparse_stack {
	const struct stack_word *words;
	uint64_t count;
};
