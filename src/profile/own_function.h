// The function that a user would say a stack is in.
#pragma once

#include "model/code_origin.h"
#include "profile/profile.h"

enum frame_kind function_kind(const struct profile_function *function);
// `file` is that of one of its sites, or NULL.
enum code_origin function_origin(const struct profile_function *function, const char *file);

// The innermost function that is the program's own, and not the kernel's or a runtime's. Inlined
// ones count only if there is no other, as where all of a thread's code was inlined into the
// runtime's wrapper. Failing that, the innermost in user space, or 0.
uint32_t profile_own_function(const struct profile *profile, uint32_t stack);

// Code that is not the program's own: the kernel, runtimes and installed libraries.
bool function_is_plumbing(const struct profile_function *function);
