// A profile as rows: one for each combination of the sort keys' values, with the weight of its own
// samples and of all that it called. `report`, `top`, `diff` and the browser all show this table.
//
// A table is a snapshot, and quick to make. Make another to sort or zoom differently, and destroy
// it before its profile takes more samples.
#pragma once

#include <regex.h>

#include "analysis/table/sort_key.h"

struct weight {
	uint64_t count, period;
	uint64_t blocked_ns, runqueue_ns; // The parts of a period that were spent waiting.
	uint64_t latency; // Each period over its parallelism; 0 unless the profile keeps that.
};

static inline void weight_add(struct weight *sum, const struct weight *more)
{
	sum->count += more->count;
	sum->period += more->period;
	sum->blocked_ns += more->blocked_ns;
	sum->runqueue_ns += more->runqueue_ns;
	sum->latency += more->latency;
}

enum table_order { ORDER_BY_CHILDREN, ORDER_BY_SELF, ORDER_BY_COUNT, ORDER_BY_KEYS };

struct table_settings {
	struct key_list keys;
	uint32_t event; // Its index.
	bool group; // It leads a group: give each member a column.
	bool all_events; // Give every event a column.
	bool wall; // In place of `event`, running and waiting in one column, with periods in ns.
	bool children; // Callers get rows too. Otherwise a row's `children` equals its `self`.
	bool trees; // Keep what analysis/table/call_tree.h needs.
	bool relative; // Totals leave out what the profile's filter or a zoom turned away.
	enum table_order order; // Heaviest first, then by the keys.
	bool by_latency; // Rows and call trees are weighed by latency, in place of period.
	const regex_t *parent; // For KEY_PARENT: the innermost caller that matches.
	bool only_with_parent;
	const regex_t *ignore_callees; // Stacks end at the outermost function that matches.
	// A wait's stack ends at its innermost user frame: the kernel's part is alike in all.
	bool waits_end_in_user;
	bool merge_namesakes; // Functions of one name share a row, wherever they are.
	bool verbose; // Binaries have their paths, and C++ functions their parameters.
	// Zooming. Zero leaves everything in.
	bool one_thread;
	int32_t tid;
	const u32_vector *parallelism; // Only samples with so many threads running.
	const char *dso; // Only rows in binaries of this short name.
	const char *search; // Only rows whose function has this in its name.
	const struct filter_settings *places; // Only rows in its binaries and functions.
	unsigned hidden_cpumodes; // A bit for each that gets no rows.
	bool hide_unresolved; // Only rows whose function has a symbol.
};

// A row's share of one event.
struct row_sums {
	struct weight self, children;
	uint64_t self_by_cpumode[PERF_RECORD_MISC_CPUMODE_MASK + 1]; // Periods.
	double self_squares, children_squares; // Of the periods.
};

#define INLINED_MARK " (inlined)" // Follows the name of an inlined function.

// A row's value for one key.
struct cell {
	// As it is shown, but with any bytes: "[.] main", "libc.so.6", "    412:gzip".
	const char *text;
	int64_t number; // Where a key sorts by one.
};

struct table_row {
	struct row_sums *sums; // By column; without `group` there is one.
	struct cell *cells; // As the keys.
	// An entry and a site that fell in the row: the first of its own samples, if it has any.
	// They give its thread, binary and function, as far as the keys tell those apart.
	uint32_t entry, site;
	uint32_t id; // Private.
};

struct table_column {
	const struct profile_event *event; // For `wall`, the running one if there is one.
	struct weight total; // What shares refer to.
	double total_squares; // Of the periods in that.
};

struct table {
	const struct profile *profile;
	struct table_settings settings;
	VECTOR(struct table_column) columns;
	VECTOR(struct table_row) rows;
	struct table_index *index; // Private.
};

// What rows and call trees are ranked by.
static inline uint64_t table_weigh(const struct table *table, const struct weight *weight)
{
	return table->settings.by_latency ? weight->latency : weight->period;
}

// The profile must have been named. What `settings` points to must outlive the table.
struct table *table_create(const struct profile *profile, const struct table_settings *settings);
void table_destroy(struct table *table);
DEFINE_RELEASE(table)

void table_sort(struct table *table, enum table_order order); // The rows move.

// Replaces the contents of `entries` with those that count in a row. It needs `trees`.
void table_row_entries(const struct table *table, const struct table_row *row, u32_vector *entries);

// Orders rows by their cells, also those of two tables with the same keys.
int table_compare_keys(const struct key_list *keys, const struct cell *a, const struct cell *b);
