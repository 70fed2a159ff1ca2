// Adds up waits for locks: the kernel's from its tracepoints, and the program's own from the waits
// of --off-cpu. Threads and stacks are kept in a profile.
#pragma once

#include "analysis/locks/lock_type.h"
#include "profile/profile.h"

struct lock_sums {
	uint64_t acquired; // With or without a wait, where the recording has lockdep's events.
	uint64_t count, total_ns, longest_ns, shortest_ns;
	// The part of the total in samples that stand for many short waits. Each counts as one
	// wait, so with any of them `count` is a lower bound, and `shortest_ns` an upper one.
	uint64_t summed_ns;
	bool longest_is_summed; // And so an upper bound.
};

void lock_sums_add(struct lock_sums *sums, const struct lock_sums *more);

// The waits for one lock that agree in thread, stack and waker.
struct lock_site {
	uint64_t address; // 0 if not known.
	const char *name; // Or NULL.
	uint32_t entry; // In the profile.
	uint32_t flags; // Of lock:contention_begin. The key ends here.
	struct lock_sums sums;
};

// Run a pipeline into `sink`, and then call lock_waits_finish. It must not be moved.
struct lock_waits {
	struct sink sink;
	struct profile *profile;
	INTERNED(struct lock_site) sites;
	struct binary *kernel; // NULL if no tracepoint has fired.
	bool has_contention, has_lockdep; // Which of the kernel's tracepoints are used, if any.
	bool has_waits;

	// Private.
	const struct filter *filter;
	bool is_live; // A file has the names of the program's locks, and a capture does not.
	VECTOR(struct lock_layout) layouts; // By event.
	struct id_map pending; // By thread and lock.
	struct string_table names;
	struct buffer scratch;
};

// Fails if the recording has nothing on locks. `filter` must outlive the waits.
struct error *lock_waits_init(struct lock_waits *waits, struct recording *recording,
			      const struct filter *filter, bool is_live);
void lock_waits_finish(struct lock_waits *waits); // Names the profile.
void lock_waits_deinit(struct lock_waits *waits); // Usable as a guard.
