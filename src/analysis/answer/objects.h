// Rule 3: name the object. It tells what a wait, or time in a system call, was on.
#pragma once

#include "profile/profile.h"

// Strings are NULL where that is not known. Equal ones have equal pointers.
struct entry_object {
	const char *syscall;
	const char *name; // A lock, a path, a peer or a child.
	int32_t owner_tid; // Of a mutex, or 0.
	bool is_server, is_client; // The target connected to the peer, or accepted it.
};

struct entry_object entry_object(const struct profile *profile, const struct profile_entry *entry);

// What kept a runnable thread off the CPU.
struct cpu_holder {
	const char *name; // "make (pid 12)" or a cgroup's quota; NULL if not known.
	size_t program_length; // Of the name without its pid.
	int32_t pid; // Or 0.
	bool is_quota;
};

struct cpu_holder entry_cpu_holder(const struct profile *profile,
				   const struct profile_entry *entry);

// What a wait is for. The kernel sees a futex in all three.
enum futex_use {
	FUTEX_USE_OTHER, // Such as a condition or a semaphore, which is how threads wait for work.
	FUTEX_USE_MUTEX, // A lock that some thread holds.
	FUTEX_USE_PARKED, // The same, but the futex is the waiting thread's and not the lock.
};

enum futex_use entry_futex_use(const struct profile *profile, const struct profile_entry *entry);

static inline bool entry_awaits_mutex(const struct profile *profile,
				      const struct profile_entry *entry)
{
	return entry_futex_use(profile, entry) != FUTEX_USE_OTHER;
}
