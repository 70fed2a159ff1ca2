// Which events `stat` counts: the user's or the default set, adjusted by the options.
#pragma once

#include "kernel/events/event_parse.h"

struct event_plan_settings {
	struct event_args events;
	const char
		*metric_events; // Counted beside those, and in place of the default set; or NULL.
	int detail; // -d
	bool nothing; // -n
	bool one_group; // -g
	bool all_user, all_kernel;
	bool exclude_host, include_guest; // Under `kvm`.
	bool no_merge, hybrid_merge;
	const char *core_type; // "core" or "atom", or NULL.
	string_vector cgroups; // -G: one for each event, in order, or one for all.
	string_vector each_cgroup; // --for-each-cgroup: every event in each.
};

struct event_plan {
	event_vector events;
	string_vector cgroups; // As counter_settings has them.
};

struct error *event_plan_init(struct event_plan *plan, const struct event_plan_settings *settings,
			      bool is_cpu_wide);
void event_plan_deinit(struct event_plan *plan); // Accepts a zeroed one; usable as a guard.

// Whether there are events, and none of them can count a task.
bool event_plan_is_uncore(const struct event_plan *plan);
