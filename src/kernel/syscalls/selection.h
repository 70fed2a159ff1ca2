// Which system calls the user asked for, by names and globs.
#pragma once

#include "kernel/syscalls/catalog.h"

// A zeroed one has all calls.
struct syscall_selection {
	string_vector wanted, unwanted;
};

void syscall_selection_deinit(struct syscall_selection *selection);

bool syscall_selection_has(const struct syscall_selection *selection, const char *name);
// A number without a name goes by the one that signature_make_up gives it.
bool syscall_selection_has_number(const struct syscall_selection *selection,
				  const struct syscall_catalog *catalog, int64_t number);

// Fails, with the nearest name, unless the pattern matches a call of this machine.
struct error *syscall_pattern_check(const char *pattern, struct syscall_catalog *catalog);

// A filter for the tracepoints of raw_syscalls, or NULL if all calls pass. The caller frees it.
char *syscall_selection_filter(const struct syscall_selection *selection,
			       const struct syscall_catalog *catalog);
