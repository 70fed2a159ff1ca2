// The text of `sched timehist`: a line for each stretch on a CPU, and a summary.
#pragma once

#include "analysis/sched/history.h"
#include "base/containers/interned.h"
#include "base/containers/string_table.h"

struct timehist_settings {
	struct history_settings history;
	bool only_summary, with_summary;
	bool stacks;
	uint64_t max_frames; // 0 for all.
	bool wakeups, migrations; // Lines for those too.
	bool cpu_marks, next, state, priority, before_migration; // More columns.
};

// Idle time on one CPU that followed one stack.
struct idle_stack {
	uint32_t cpu;
	uint32_t text; // In `stack_texts`.
	uint64_t count, idle_ns;
};

// Run a pipeline into history.trace.sink. It must not be moved.
struct timehist {
	struct history history;
	const struct timehist_settings *settings;
	FILE *out;
	struct buffer text, scratch;
	uint32_t marked_cpus;
	bool has_stacks;
	// With `only_idle`.
	struct string_table stack_texts;
	u32_vector
		last_stacks; // By CPU: the text of the stack that it last switched from, plus one.
	INTERNED(struct idle_stack) idle_stacks;
};

// `settings` and `filter` must outlive it.
struct error *timehist_init(struct timehist *timehist, FILE *out, const struct recording *recording,
			    const struct timehist_settings *settings, const struct filter *filter);
void timehist_finish(struct timehist *timehist); // Prints what is left, and the summary.
void timehist_deinit(struct timehist *timehist); // Usable as a guard.

// timehist_summary.c
void timehist_put_summary(struct timehist *timehist);

enum { TIMEHIST_NAME_WIDTH = 30 };
