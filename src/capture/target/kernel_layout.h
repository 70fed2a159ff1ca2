// Where a kernel and its modules lie in memory.
#pragma once

#include "base/containers/arena.h"
#include "capture/stages/outbox.h"

// A zeroed one is empty.
struct kernel_layout {
	VECTOR(struct mapping_record) mappings; // The kernel's own comes first.
	struct arena paths;
};

void kernel_layout_deinit(struct kernel_layout *layout); // Usable as a guard.

// Stays empty if the kernel hides its addresses. `recording` gets the build ids.
void kernel_layout_read_host(struct kernel_layout *layout, struct recording *recording);
// From copies of a guest's /proc/kallsyms and /proc/modules, either of which may be NULL.
struct error *kernel_layout_read_guest(struct kernel_layout *layout, const char *kallsyms,
				       const char *modules);

void kernel_layout_describe(const struct kernel_layout *layout, struct outbox *outbox);
