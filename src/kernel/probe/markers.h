// Statically defined tracing (SDT) markers, which a program's source puts in its ELF notes.
#pragma once

#include "kernel/probe/image.h"

struct marker {
	char *group; // "sdt_PROVIDER"
	char *name;
	uint64_t vaddr;
	uint64_t semaphore_vaddr; // Of the count that tells the program it is watched; or 0.
	const char *operands; // In the assembler's syntax: "-4@%esi 8@-16(%rbp)".
};
typedef VECTOR(struct marker) marker_vector;

void markers_read(const struct image *image, marker_vector *markers); // Appends.
void markers_deinit(marker_vector *markers); // Usable as a guard.

// Appends " arg1=%si:s32" and so on. Returns how many the kernel cannot fetch, which are left out.
int marker_put_arguments(struct buffer *out, enum arch arch, const char *operands);
