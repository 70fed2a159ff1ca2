#include "analysis/locks/lock_type.h"

#include <strings.h>

#include "base/text.h"

enum {
	SPIN = 1,
	READ = 2,
	WRITE = 4,
	REAL_TIME = 8,
	PER_CPU = 16,
	MUTEX = 32
}; // The kernel's LCB_F_*.

static const struct {
	const char *name;
	uint32_t flags;
	const char *alias;
} types[LOCK_TYPE_COUNT] = {
	[LOCK_TYPE_SEMAPHORE] = { "semaphore", 0 },
	[LOCK_TYPE_SPINLOCK] = { "spinlock", SPIN },
	[LOCK_TYPE_RWLOCK_READ] = { "rwlock:R", SPIN | READ },
	[LOCK_TYPE_RWLOCK_WRITE] = { "rwlock:W", SPIN | WRITE },
	[LOCK_TYPE_RWSEM_READ] = { "rwsem:R", READ },
	[LOCK_TYPE_RWSEM_WRITE] = { "rwsem:W", WRITE },
	[LOCK_TYPE_RT_MUTEX] = { "rt-mutex", REAL_TIME },
	[LOCK_TYPE_RT_RWLOCK_READ] = { "rwlock-rt:R", REAL_TIME | READ },
	[LOCK_TYPE_RT_RWLOCK_WRITE] = { "rwlock-rt:W", REAL_TIME | WRITE },
	[LOCK_TYPE_PERCPU_READ] = { "pcpu-sem:R", PER_CPU | READ, "percpu-rwsem" },
	[LOCK_TYPE_PERCPU_WRITE] = { "pcpu-sem:W", PER_CPU | WRITE, "percpu-rwsem" },
	[LOCK_TYPE_MUTEX] = { "mutex", MUTEX },
	[LOCK_TYPE_KERNEL] = { "kernel" },
	[LOCK_TYPE_FUTEX_MUTEX] = { "futex:lock" },
	[LOCK_TYPE_FUTEX_OTHER] = { "futex:wait" },
	[LOCK_TYPE_GIL] = { "GIL" },
	[LOCK_TYPE_FILE] = { "file" },
	[LOCK_TYPE_SYSV] = { "sysv-sem" },
};

const char *lock_type_name(enum lock_type type)
{
	return types[type].name;
}

enum lock_type lock_type_from_flags(uint32_t flags)
{
	if (flags & MUTEX) // A waiter for one spins and sleeps by turns.
		return LOCK_TYPE_MUTEX;
	enum lock_type type = 0;
	while (type < LOCK_TYPE_KERNEL && types[type].flags != flags)
		type++;
	return type;
}

static struct error *parse_type(const char *word, uint32_t *chosen)
{
	struct spelling spelling = { .word = word };
	SCOPED(string_vector_deinit) string_vector families = { 0 };
	SCOPED(buffer_deinit) struct buffer all = { 0 };
	uint32_t found = 0;
	for (enum lock_type type = 0; type < LOCK_TYPE_COUNT; type++) {
		const char *name = types[type].name, *alias = types[type].alias;
		char *family = string_copy_n(name, strcspn(name, ":"));
		vector_push(&families, family);
		if (strcasecmp(word, name) == 0 || strcasecmp(word, family) == 0 ||
		    (alias && text_equal(word, alias)))
			found |= 1U << type;
		spelling_offer(&spelling, family);
		spelling_offer(&spelling, name);
		buffer_printf(&all, "%s%s", type ? ", " : "", name);
	}
	*chosen |= found;
	if (found)
		return NULL;
	struct error *err = error_create(0, "'%s' is not a type of lock", word);
	return spelling.best ? error_hint(err, "did you mean '%s'?", spelling.best) :
			       error_hint(err, "the types are %s", buffer_text(&all));
}

struct error *lock_types_parse(void *field, const char *value)
{
	SCOPED(string_vector_deinit) string_vector words = { 0 };
	text_split(value, ',', &words);
	struct error *err = words.count ? NULL : parse_type("", field);
	vector_for_each(word, &words)
		err = err ?: parse_type(*word, field);
	return err;
}
