// Loads a library when it is first needed, so that commands without it start fast.
#pragma once

#include "base/error.h"

struct library_symbol {
	const char *name;
	size_t offset; // Of its pointer in the caller's struct.
};

// For a struct whose members are named as the library's functions and typed by LIBRARY_FUNCTION.
#define LIBRARY_FUNCTION(function) __typeof__(function) *function
#define LIBRARY_SYMBOL(type, function)                                \
	{                                                             \
		.name = #function, .offset = offsetof(type, function) \
	}

// Fills `functions` from a table that ends in a zeroed row. The library stays loaded. If it is
// missing, the error tells the user to install `package`.
struct error *library_load(const char *soname, const char *package,
			   const struct library_symbol *symbols, void *functions);
