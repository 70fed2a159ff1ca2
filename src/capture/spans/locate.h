// Finds the function that --span names, among the files that the target runs.
#pragma once

#include "capture/settings.h"
#include "kernel/probe/call_bounds.h"

struct located_function {
	char *name; // As the user wrote it, without a file.
	char *path;
	bool is_go;
	bool has_inlined_copies;
	call_bound_vector bounds;
};

// `text` is FUNCTION or FILE:FUNCTION. The target is `command` if that is not NULL. The error has
// the nearest names that would work. Call located_function_deinit after a failure too.
struct error *span_locate(const char *text, const struct target *target, char *const *command,
			  struct located_function *out);
void located_function_deinit(struct located_function *function);
