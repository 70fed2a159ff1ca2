// The kernel takes longer to print /proc/kallsyms than a report takes in all, so a private copy is
// kept for as long as it holds: until a reboot, or a change of modules or of privileges.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

// Fills an empty buffer with the running kernel's list.
struct error *kallsyms_cache_read(struct buffer *text);
