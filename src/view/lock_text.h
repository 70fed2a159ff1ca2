// The tables of `lock report` and `lock contention`, in perf's layouts.
#pragma once

#include "analysis/locks/lock_table.h"
#include "base/notes.h"

struct lock_columns {
	enum lock_measure items[LOCK_MEASURE_COUNT]; // None is in it twice.
	size_t count;
};

void lock_columns_add(struct lock_columns *columns,
		      enum lock_measure measure); // Unless it is there.
// For an ARG_CUSTOM option on lock_columns: "contended,wait_total".
struct error *lock_columns_parse(void *field, const char *value);

struct lock_style {
	struct lock_columns columns;
	bool names_first; // As `lock report` has them.
	const char *separator; // Or NULL. With one, times are in ns.
	uint64_t max_rows, max_frames; // 0: no limit.
	bool only_rows;
	bool all_stacks; // Otherwise only a report has any: the main ones of the program's own
			 // locks.
};

void lock_table_print(FILE *out, const struct lock_table *table, const struct lock_style *style);
// Adds a note for each thing that the table lacks, or knows only roughly.
void lock_table_warn(const struct lock_table *table, struct notes *notes);
