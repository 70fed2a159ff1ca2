// Waits for locks as rows: by lock, by the code that waited, by thread or by cgroup.
#pragma once

#include "analysis/locks/lock_waits.h"
#include "binary/symbol_table.h"

enum lock_grouping {
	GROUP_BY_CALLER,
	GROUP_BY_LOCK,
	GROUP_BY_NAME, // Locks without one go by their callers.
	GROUP_BY_WAITER,
	GROUP_BY_HOLDER,
	GROUP_BY_CGROUP,
};

enum lock_measure {
	LOCK_ACQUIRED,
	LOCK_CONTENDED,
	LOCK_AVERAGE_WAIT,
	LOCK_TOTAL_WAIT,
	LOCK_LONGEST_WAIT,
	LOCK_SHORTEST_WAIT,
	LOCK_MEASURE_COUNT,
};

struct lock_table_settings {
	enum lock_grouping grouping;
	enum lock_measure order; // Falling.
	uint32_t types; // A bit for each. With none, all but LOCK_TYPE_FUTEX_OTHER.
	string_vector locks; // Only those with these names, or addresses in hex.
	string_vector functions; // Only waits with a function that has one of these in its name.
	uint64_t skipped_frames; // The kernel's caller is at least so far from the leaf.
};

// What a site comes to once its functions have names.
struct lock_use {
	const struct lock_site *site;
	enum lock_type type;
	const char *name; // Of the lock, or NULL.
	const char
		*caller; // "vfs_read+0x287" in the kernel, a function's short name in the program.
	uint32_t stack; // From the caller on.
	uint32_t row; // Private.
};

struct lock_row {
	struct lock_sums sums;
	const struct lock_use *uses; // The one with the most time first.
	size_t use_count;
	const char *caller; // The one with the most time.
};

struct lock_table {
	const struct lock_waits *waits;
	const struct lock_table_settings *settings;
	VECTOR(struct lock_row) rows;
	// Waits of LOCK_TYPE_FUTEX_OTHER that were left out unasked, and the caller of the longest.
	uint64_t left_out_ns;
	const char *left_out_caller;

	// Private.
	VECTOR(struct lock_use) uses;
	struct string_table texts;
	struct symbol_table kernel_variables;
};

// `waits` must be finished. Both must outlive the table.
void lock_table_init(struct lock_table *table, const struct lock_waits *waits,
		     const struct lock_table_settings *settings);
void lock_table_deinit(struct lock_table *table); // Usable as a guard.

uint64_t lock_row_value(const struct lock_row *row, enum lock_measure measure);

static inline const struct profile_entry *lock_use_entry(const struct lock_table *table,
							 const struct lock_use *use)
{
	return &table->waits->profile->entries.items[use->site->entry];
}

// The thread that held the lock: the one that let go of it, or that still had it at the end. Its
// id is -1 if that is not known, and its name NULL.
struct lock_holder {
	int32_t tid;
	const char *comm;
	uint32_t stack; // From its own code on, as it let go; or 0.
};

struct lock_holder lock_use_holder(const struct lock_table *table, const struct lock_use *use);
