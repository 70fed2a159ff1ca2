// Rule 3: name the object. It tells what a wait, or time in a system call, was on.
#pragma once

#include "profile/profile.h"

// Strings are NULL where that is not known. Equal ones have equal pointers.
struct entry_object {
	const char *syscall;
	const char *name; // A lock, a path, a peer or a child.
	int32_t owner_tid; // Of a mutex, or 0.
};

struct entry_object entry_object(const struct profile *profile, const struct profile_entry *entry);

// What kept a runnable thread off the CPU.
struct cpu_holder {
	const char *name; // "make (pid 12)" or a cgroup's quota; NULL if not known.
	size_t program_length; // Of the name without its pid.
	bool is_quota;
};

struct cpu_holder entry_cpu_holder(const struct profile *profile,
				   const struct profile_entry *entry);

// Whether a wait is for a lock that some thread holds, as opposed to a condition or a semaphore,
// which is how threads wait for work. The kernel sees a futex in both.
bool entry_awaits_mutex(const struct profile *profile, const struct profile_entry *entry);
