// The kernel takes longer to print /proc/kallsyms than a report takes in all, so a private copy is
// kept for as long as it holds: until a reboot, or a change of modules or of privileges.
#pragma once

#include "binary/kernel/kallsyms.h"

// The running kernel's list. The first leaves out BPF programs, which come and go.
struct error *kallsyms_load_cached(struct kallsyms *out);
struct error *kallsyms_load_fresh(struct kallsyms *out);
