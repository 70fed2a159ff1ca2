// Finds the instructions at which a call of a function begins and ends, so that it can be timed
// without a return probe. That would replace the return address, which cuts stacks, kills Go
// programs and breaks exceptions.
#pragma once

#include "kernel/probe/call_bound.h"
#include "kernel/probe/image.h"

typedef VECTOR(struct call_bound) call_bound_vector;

// `entries` are the file offsets of a function's copies. Appends each instruction once.
struct error *call_bounds_find(const struct image *image, const u64_vector *entries, bool is_go,
			       call_bound_vector *bounds);
