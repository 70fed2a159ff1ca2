// The function that a user would say a stack is in.
#pragma once

#include "profile/profile.h"

// The innermost function that is the program's own, and not the kernel's or a runtime's. Inlined
// ones count only if there is no other, as where all of a thread's code was inlined into the
// runtime's wrapper. Failing that, the innermost in user space, or 0.
uint32_t profile_own_function(const struct profile *profile, uint32_t stack);

// Code that every wait passes through, and that says nothing about who is waiting: the kernel, libc
// and the runtimes of languages.
bool function_is_plumbing(const struct profile_function *function);
