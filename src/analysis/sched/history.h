// Each stretch that a thread spent on a CPU, with the wait before it, and the sums of those: what
// `sched timehist` shows.
#pragma once

#include "analysis/sched/sched_trace.h"
#include "profile/filter.h"

struct history_settings {
	u32_vector pids, tids;
	u32_vector priorities;
	bool only_idle; // Only idle stretches count, each also for the thread that ran before it.
};

// The times of the stretch that a switch ends. What the recording does not tell is 0.
struct stretch {
	uint64_t end_ns, run_ns; // Within the filter's time ranges.
	uint64_t wait_ns; // Since the thread last left a CPU.
	uint64_t delay_ns; // The part of that in which it was runnable.
	uint64_t before_migration_ns; // The part of that before it was last moved.
	bool has_exit; // The thread's exit record lies in it.
};

struct stretch_totals {
	uint64_t count, run_ns, shortest_ns, longest_ns;
	double run_squares;
	uint64_t sleep_ns, uninterruptible_ns, preempted_ns, delay_ns;
	uint64_t migrations;
};

struct thread_history {
	struct stretch_totals totals;
	// Private. The times are 0 if there was no such event.
	uint64_t left_ns, runnable_ns, moved_ns;
	char state; // In which it left.
	bool was_exiting; // By then.
};

struct cpu_history {
	struct thread_history idle;
	uint64_t switched_ns; // When it last did; 0 if never.
	const struct sched_thread *last_busy; // Private.
};

// Embed it, and use CONTAINER_OF in `show`.
struct history {
	struct sched_trace trace;
	const struct history_settings *settings;
	const struct filter *filter; // Chooses by time and CPU.
	// Gets each switch, wakeup and migration. `stretch` is set for a switch, and
	// `chosen` says whether the event passes the settings and the filter.
	void (*show)(struct history *history, const struct sched_event *event, bool chosen,
		     const struct stretch *stretch);
	VECTOR(struct thread_history) threads; // By their index, as far as they have one.
	VECTOR(struct cpu_history) cpus;
	uint64_t first_ns, last_ns; // The span that the totals cover.
};

// Set `settings`, `filter` and `show` first, and zero the rest.
struct error *history_init(struct history *history, const struct recording *recording);
void history_deinit(struct history *history); // Accepts a zeroed one.
