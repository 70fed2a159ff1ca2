#include "kernel/syscalls/constants.h"

#include <fnmatch.h>

struct constant {
	const char *name;
	uint32_t value;
};

#include "kernel/syscalls/constant_sets.h"

// A parameter may have a field that holds one value of a set, and flags beside it.
struct rule {
	const char *call, *parameter; // Patterns.
	const struct constant *flags, *values;
	uint32_t field; // Its mask; 0 for the whole parameter.
};

enum { SOCKET_TYPE_FIELD = 0xf, PROTECTION_FIELD = PROT_READ | PROT_WRITE | PROT_EXEC };

static const struct rule rules[] = {
	{ "*", "*dfd", NULL, at_folders_set },
	{ "*", "@(which_clock|clockid)", NULL, clocks_set },
	{ "*", "resource", NULL, resources_set },
	{ "*", "whence", NULL, seek_origins_set },
	{ "*", "family", NULL, address_families_set },
	{ "*", "prot", protections_set, no_protection_set, PROTECTION_FIELD },
	{ "*", "sa_flags", signal_flags_set },
	{ "!(rseq)", "@(sig|exit_signal)", NULL, signals_set },
	{ "open?(at|at2|_by_handle_at)", "flags", open_flags_set, open_modes_set, O_ACCMODE },
	{ "@(pipe2|dup3|eventfd2|epoll_create1|inotify_init1|signalfd4|timerfd_create)", "flags",
	  open_flags_set },
	{ "*access*", "mode", access_modes_set },
	{ "faccessat2", "flags", at_access_flags_set },
	{ "unlinkat", "flag", at_unlink_flags_set },
	{ "renameat2", "flags", rename_flags_set },
	{ "@(*at|statx|fchmodat2)", "?(at_)flag?(s)", at_flags_set },
	{ "fcntl", "cmd", NULL, fcntl_commands_set },
	{ "flock", "cmd", flock_operations_set },
	{ "ioctl", "cmd", NULL, ioctl_requests_set },
	{ "fadvise64", "advice", NULL, file_advice_set },
	{ "mmap", "flags", map_flags_set, map_types_set, MAP_TYPE },
	{ "mremap", "flags", remap_flags_set },
	{ "msync", "flags", sync_flags_set },
	{ "*madvise", "behavior", NULL, memory_advice_set },
	{ "futex", "op", futex_flags_set, futex_operations_set, FUTEX_CMD_MASK },
	{ "clone", "clone_flags", clone_flags_set, signals_set, CSIGNAL },
	{ "@(clone3|unshare|setns)", "*flags", clone_flags_set },
	{ "wait*", "options", wait_options_set },
	{ "prctl", "option", NULL, prctl_options_set },
	{ "rt_sigprocmask", "how", NULL, signal_mask_changes_set },
	{ "@(clock_nanosleep|timer*_settime)", "flags", timer_flags_set },
	{ "getrandom", "flags", random_flags_set },
	{ "socket*", "type", socket_flags_set, socket_types_set, SOCKET_TYPE_FIELD },
	{ "accept4", "flags", socket_flags_set },
	{ "@(send|recv)*", "flags", message_flags_set },
	{ "?etsockopt", "level", NULL, socket_levels_set },
	{ "shutdown", "how", NULL, shutdown_sides_set },
	{ "epoll_ctl", "op", NULL, epoll_operations_set },
	{ "epoll_ctl", "events", epoll_events_set },
};

static bool matches(const char *pattern, const char *name)
{
	return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

// Programs leave whatever was in those registers, and it must not pass for an argument.
static uint8_t unused_arguments(const struct constant *set, const char *name)
{
	static const struct {
		const struct constant *set;
		const char *name;
		uint8_t arguments;
	} unused[] = {
		{ futex_operations_set, "WAIT", 1 << 4 | 1 << 5 },
		{ futex_operations_set, "WAIT_BITSET", 1 << 4 },
		{ futex_operations_set, "WAKE", 1 << 3 | 1 << 4 | 1 << 5 },
		{ futex_operations_set, "WAKE_BITSET", 1 << 3 | 1 << 4 },
		{ futex_operations_set, "LOCK_PI*", 1 << 2 | 1 << 4 | 1 << 5 },
		{ futex_operations_set, "*LOCK_PI", 1 << 2 | 1 << 3 | 1 << 4 | 1 << 5 },
		{ fcntl_commands_set, "GET@(FD|FL|OWN|SIG|LEASE|PIPE_SZ|_SEALS)", 1 << 2 },
	};
	for (size_t i = 0; i < ARRAY_SIZE(unused); i++)
		if (unused[i].set == set && matches(unused[i].name, name))
			return unused[i].arguments;
	return 0;
}

// A flag that includes another, as O_SYNC does, goes first and takes its bits.
static int compare_flags(const void *left, const void *right)
{
	const struct named_value *a = left, *b = right;
	return COMPARE(__builtin_popcountll(b->value), __builtin_popcountll(a->value)) ?:
		       COMPARE(a->value, b->value)				       ?:
		       strcmp(a->name, b->name);
}

static void apply(const struct rule *rule, struct parameter *parameter)
{
	for (const struct constant *flag = rule->flags; flag && flag->name; flag++)
		if (flag->value)
			vector_push(&parameter->names,
				    (struct named_value){ string_copy(flag->name), flag->value,
							  flag->value });
	vector_sort(&parameter->names, compare_flags);
	size_t flag_count = parameter->names.count;
	for (const struct constant *each = rule->values; each && each->name; each++) {
		struct named_value *end = vector_add(&parameter->names), *first = end - flag_count;
		memmove(first + 1, first, flag_count * sizeof *first);
		*first = (struct named_value){ string_copy(each->name), rule->field ?: UINT32_MAX,
					       each->value,
					       unused_arguments(rule->values, each->name) };
	}
	if (rule->values == ioctl_requests_set)
		parameter->role = ROLE_HEX;
}

void constants_name_values(const char *call, struct parameter *parameter)
{
	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		if (matches(rule->parameter, parameter->name) && matches(rule->call, call)) {
			apply(rule, parameter);
			return;
		}
	}
}
