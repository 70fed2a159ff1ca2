// How long each thread was runnable before it got a CPU: what `sched latency` shows.
#pragma once

#include "analysis/sched/sched_trace.h"

enum delay_key { BY_AVERAGE, BY_LONGEST, BY_COUNT, BY_RUNTIME, BY_TID, DELAY_KEY_COUNT };

struct delay_settings {
	int cpu; // Only what ran on this one; or -1.
	bool by_thread; // Otherwise threads of one name share a row.
	enum delay_key keys[DELAY_KEY_COUNT]; // Rows are in falling order of these.
	size_t key_count;
};

struct delay_row {
	const struct sched_thread *thread; // The first of them.
	uint32_t thread_count;
	uint64_t runtime_ns;
	uint64_t count, total_ns;
	uint64_t longest_ns, longest_end_ns;
	// The thread that had the CPU until the longest delay ended, or NULL if there was none.
	const struct sched_thread *longest_behind;
};

typedef VECTOR(struct delay_row) delay_row_vector;

struct delays {
	struct sched_trace trace;
	const struct delay_settings *settings;
	VECTOR(struct thread_delays) threads; // Private.
};

// `settings` must outlive it.
struct error *delays_init(struct delays *delays, const struct recording *recording,
			  const struct delay_settings *settings);
void delays_deinit(struct delays *delays); // Usable as a guard.

// Appends the rows of all that got a CPU, in order.
void delays_list(const struct delays *delays, delay_row_vector *rows);

static inline uint64_t delay_average_ns(const struct delay_row *row)
{
	return row->count ? row->total_ns / row->count : 0;
}
