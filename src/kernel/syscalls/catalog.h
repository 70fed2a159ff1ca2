// The system calls of the running kernel. Their parameters come from tracefs and BTF, and are read
// when first needed. Neither tells a call's number: that comes from the headers that dwell was
// built with, or is learnt.
#pragma once

#include "kernel/syscalls/types.h"
#include "kernel/system/syscalls.h"
#include "kernel/system/tracefs.h"

// A zeroed one is ready.
struct syscall_catalog {
	struct tracefs tracefs;
	struct type_index types;
	char *learnt_names[SYSCALL_LIMIT];
	struct signature *signatures[SYSCALL_LIMIT];
};

void syscall_catalog_deinit(struct syscall_catalog *catalog); // Usable as a guard.

// Both give NULL for a number that has no name.
const char *syscall_catalog_name(const struct syscall_catalog *catalog, int64_t number);
const struct signature *syscall_catalog_signature(struct syscall_catalog *catalog, int64_t number);

// Appends the calls that the kernel has and the headers lack.
void syscall_catalog_list_newer(struct syscall_catalog *catalog, string_vector *names);
// Opens the file in tracefs that stands for one of those, or gives -1.
int syscall_catalog_open(const struct syscall_catalog *catalog, const char *name);
void syscall_catalog_learn(struct syscall_catalog *catalog, const char *name, int64_t number);
