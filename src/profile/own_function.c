#include "profile/own_function.h"

#include "base/text.h"

bool function_is_plumbing(const struct profile_function *function)
{
	static const char *const libraries[] = { "libc.so", "libc-",   "libpthread",
						 "ld-",	    "libgcc",  "libstdc++",
						 "libc++",  "libasan", "[vdso]" };
	static const char *const names[] = {
		"__",	    "_IO_",	 "pthread_", "std::",	 "_M_",		"core::",
		"alloc::",  "<std::",	 "<core::",  "<alloc::", "parking_lot", "runtime.",
		"runtime/", "internal/", "syscall.", "sync.",	 "time.",	"os.",
	};
	if (!function->binary || function->cpumode != PERF_RECORD_MISC_USER)
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++)
		if (text_starts_with(function->binary->name, libraries[i]))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (text_starts_with(function->name, names[i]))
			return true;
	return false;
}

// Of what is inlined in a runtime's function, the outermost that is the program's own; or 0.
static uint32_t own_inlined_function(const struct profile *profile, uint32_t frame)
{
	uint32_t first = profile->frames.items[frame].first_site;
	for (uint32_t site = profile_outer_site(profile, frame); site-- > first;) {
		const struct profile_function *function = profile_site_function(profile, site);
		// A call operator, or a method of a Rust trait, may as well be the runtime's.
		if (!function_is_plumbing(function) &&
		    !text_starts_with(function->name, "operator()") &&
		    !text_starts_with(function->name, "<"))
			return profile->sites.items[site].function;
	}
	return 0;
}

uint32_t profile_own_function(const struct profile *profile, uint32_t stack)
{
	uint32_t inlined = 0, innermost = 0;
	for (; stack; stack = profile->stacks.items[stack].caller) {
		uint32_t id = profile_stack_function(profile, stack);
		const struct profile_function *function = &profile->functions.items[id];
		if (!function_is_plumbing(function))
			return id;
		if (!inlined)
			inlined = own_inlined_function(profile, profile->stacks.items[stack].frame);
		if (!innermost && function->binary && function->cpumode == PERF_RECORD_MISC_USER)
			innermost = id;
	}
	return inlined ? inlined : innermost;
}
