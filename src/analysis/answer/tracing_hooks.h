// The kernel's work for the recorder. It is done in the target's threads, but is not their cost.
#pragma once

#include "profile/profile.h"

// For each of the profile's stacks, whether it is inside a tracing hook. The caller frees it.
NEVER_NULL bool *tracing_hooks_find(const struct profile *profile);
