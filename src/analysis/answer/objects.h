// Rule 3: name the object. It tells what a wait, or time in a system call, was on.
#pragma once

#include "profile/profile.h"

// Strings are NULL where that is not known. Equal ones have equal pointers.
struct entry_object {
	const char *syscall;
	const char *name; // A lock, a path, a peer; for a CPU, who had it.
	bool is_quota; // The wait for a CPU was for a cgroup's next period.
	int32_t owner_tid; // Of a mutex, or 0.
};

struct entry_object entry_object(const struct profile *profile, const struct profile_entry *entry);

// Whether a wait is for a lock that some thread holds, as opposed to a condition or a semaphore,
// which is how threads wait for work. The kernel sees a futex in both.
bool entry_awaits_mutex(const struct profile *profile, const struct profile_entry *entry);
