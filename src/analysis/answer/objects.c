#include "analysis/answer/objects.h"

enum { LOCKING_DEPTH = 16 }; // Frames in user space that may belong to a lock's implementation.

struct entry_object entry_object(const struct profile *profile, const struct profile_entry *entry)
{
	const struct label_value *syscall = profile_label(profile, entry, LABEL_SYSCALL);
	const struct label_value *object = profile_label(profile, entry, LABEL_OBJECT);
	const struct label_value *owner = profile_label(profile, entry, LABEL_OWNER);
	return (struct entry_object){ .syscall = syscall ? syscall->text : NULL,
				      .name = object ? object->text : NULL,
				      .owner_tid = owner ? (int32_t)owner->number : 0,
				      .is_server = object && object->number == OBJECT_SERVER,
				      .is_client = object && object->number == OBJECT_CLIENT };
}

struct cpu_holder entry_cpu_holder(const struct profile *profile, const struct profile_entry *entry)
{
	const struct label_value *holder = profile_label(profile, entry, LABEL_CPU_HOLDER);
	if (!holder || holder->number == OBJECT_UNKNOWN)
		return (struct cpu_holder){ 0 };
	const char *mark = " (pid ", *pid = strstr(holder->text, mark);
	return (struct cpu_holder){ holder->text,
				    pid ? (size_t)(pid - holder->text) : strlen(holder->text),
				    pid ? (int32_t)strtol(pid + strlen(mark), NULL, 10) : 0,
				    holder->number == OBJECT_QUOTA };
}

enum futex_use entry_futex_use(const struct profile *profile, const struct profile_entry *entry)
{
	static const struct {
		const char *part;
		bool is_mutex;
	} signs[] = {
		{ "pthread_cond_", false },   { "Condvar", false },
		{ "Condition", false },	      { "pthread_mutex_", true },
		{ "pthread_rwlock_", true },  { "lll_lock_wait", true },
		{ "::lock_contended", true }, { "RwLock", true },
		{ "Mutex::lock", true },      { "Monitor::enter", true },
		{ "Lock.lock", true },
	};
	if (entry->reason != WAIT_LOCK)
		return FUTEX_USE_OTHER;
	// The outermost sign counts: a JVM builds its locks from conditions.
	bool is_mutex = entry_object(profile, entry).owner_tid, has_condition = false;
	uint32_t stack = profile_user_stack(profile, entry->stack);
	for (int depth = 0; stack && depth < LOCKING_DEPTH; depth++) {
		const char *name =
			profile->functions.items[profile_stack_function(profile, stack)].name;
		for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
			if (strstr(name, signs[i].part)) {
				is_mutex = signs[i].is_mutex;
				has_condition |= !is_mutex;
			}
		}
		stack = profile->stacks.items[stack].caller;
	}
	return !is_mutex ? FUTEX_USE_OTHER : has_condition ? FUTEX_USE_PARKED : FUTEX_USE_MUTEX;
}
