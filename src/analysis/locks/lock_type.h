// The kinds of lock. The kernel's have perf's names.
#pragma once

#include "base/error.h"

enum lock_type {
	LOCK_TYPE_SEMAPHORE,
	LOCK_TYPE_SPINLOCK,
	LOCK_TYPE_RWLOCK_READ,
	LOCK_TYPE_RWLOCK_WRITE,
	LOCK_TYPE_RWSEM_READ,
	LOCK_TYPE_RWSEM_WRITE,
	LOCK_TYPE_RT_MUTEX,
	LOCK_TYPE_RT_RWLOCK_READ,
	LOCK_TYPE_RT_RWLOCK_WRITE,
	LOCK_TYPE_PERCPU_READ,
	LOCK_TYPE_PERCPU_WRITE,
	LOCK_TYPE_MUTEX,
	LOCK_TYPE_KERNEL, // Of a kind that the recording does not tell.
	// The program's own.
	LOCK_TYPE_FUTEX_MUTEX, // Or a lock for readers and writers.
	LOCK_TYPE_FUTEX_OTHER, // A condition, a semaphore, a join, or a lock that is not known as
			       // one.
	LOCK_TYPE_GIL,
	LOCK_TYPE_FILE,
	LOCK_TYPE_SYSV,
	LOCK_TYPE_COUNT,
};

static inline bool lock_type_is_own(enum lock_type type)
{
	return type > LOCK_TYPE_KERNEL;
}

const char *lock_type_name(enum lock_type type);
enum lock_type lock_type_from_flags(uint32_t flags); // Those of lock:contention_begin.

// For an ARG_CUSTOM option on a uint32_t with a bit for each type: "spinlock,rwsem:R". A name
// without its colon stands for all that begin so.
struct error *lock_types_parse(void *field, const char *value);
