// C++ names, and Rust's in both its manglings.
#pragma once

#include "base/buffer.h"

enum { MAX_MANGLED_SIZE = 8 << 10, MAX_DEMANGLED_SIZE = 64 << 10 };

// Appends the name as perf shows it: without parameters, but with a suffix such as "@plt". Returns
// false, and appends nothing, if it is not mangled or passes a limit.
bool demangle(const char *name, struct buffer *out);
// The same with the types of a C++ function's parameters, which tell overloads apart.
bool demangle_with_parameters(const char *name, struct buffer *out);
