#include "profile/own_function.h"

#include "base/text.h"
#include "binary/language.h"

enum frame_kind function_kind(const struct profile_function *function)
{
	enum binary_kind kind = function->binary ? function->binary->kind : BINARY_ELF;
	return function_in_kernel(function) ? FRAME_KERNEL :
	       kind == BINARY_LANGUAGE	    ? FRAME_LANGUAGE :
	       kind == BINARY_JIT	    ? FRAME_GENERATED :
					      FRAME_NATIVE;
}

enum code_origin function_origin(const struct profile_function *function, const char *file)
{
	const char *path = function->binary ? function->binary->path : NULL;
	enum code_origin origin = code_origin(
		&(struct code_source){ function_kind(function), path, function->name, file });
	const struct language_function *described =
		path && function->binary->code && function->symbol ?
			binary_language_function(function->binary->code, function->symbol->start) :
			NULL;
	return described && described->is_library ? MIN(origin, ORIGIN_LIBRARY) : origin;
}

bool function_is_plumbing(const struct profile_function *function)
{
	return function_origin(function, NULL) != ORIGIN_OWN;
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
		if (function_origin(function, NULL) > ORIGIN_RUNTIME)
			return id;
		if (!inlined)
			inlined = own_inlined_function(profile, profile->stacks.items[stack].frame);
		if (!innermost && function->binary && function->cpumode == PERF_RECORD_MISC_USER)
			innermost = id;
	}
	return inlined ? inlined : innermost;
}
