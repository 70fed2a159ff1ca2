#include "profile/own_function.h"

#include "base/text.h"

bool function_is_plumbing(const struct profile_function *function)
{
	static const char *const libraries[] = { "libc.so", "libc-",   "libpthread",
						 "ld-",	    "libgcc",  "libstdc++",
						 "libc++",  "libasan", "[vdso]" };
	static const char *const names[] = {
		"std::",    "core::", "<std::", "parking_lot", "runtime.", "runtime/", "internal/",
		"syscall.", "sync.",  "time.",	"os.",	       "__",	   "_IO_",     "pthread_",
	};
	if (!function->binary || function->cpumode != PERF_RECORD_MISC_USER)
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++)
		if (text_starts_with(binary_name(function->binary), libraries[i]))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (text_starts_with(function->name, names[i]))
			return true;
	return false;
}

uint32_t profile_own_function(const struct profile *profile, uint32_t stack)
{
	uint32_t innermost = 0;
	for (; stack; stack = profile->stacks.items[stack].caller) {
		uint32_t id = profile_stack_function(profile, stack);
		const struct profile_function *function = &profile->functions.items[id];
		if (!function_is_plumbing(function))
			return id;
		if (!innermost && function->binary && function->cpumode == PERF_RECORD_MISC_USER)
			innermost = id;
	}
	return innermost;
}
