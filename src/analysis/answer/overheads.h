// CPU time that no line of the program asks for, and that its functions' names do not explain.
#pragma once

#include "profile/profile.h"

// Where one is inside another, the later in this list counts.
enum overhead {
	OVERHEAD_NONE,
	OVERHEAD_PAGE_FAULT,
	OVERHEAD_GARBAGE_COLLECTION,
	OVERHEAD_TRACING, // The kernel's work for the recorder, which is not the target's cost.
};

// The overhead of each of the profile's stacks. The caller frees it.
NEVER_NULL uint8_t *overheads_find(const struct profile *profile);
