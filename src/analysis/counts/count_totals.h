// Turns counts into the lines of `stat`: scaled for multiplexing, added up by place, averaged over
// runs, and with the figures that follow from them.
#pragma once

#include "base/hash_index.h"
#include "format/stat/count_table.h"

// The mean of some numbers, kept by Welford's method. A zeroed one has none.
struct average {
	uint32_t count;
	double mean, squares;
};
void average_add(struct average *average, double value);
double average_error(const struct average *average); // The standard error of the mean.
double average_error_percent(const struct average *average);

// Only what the split tells apart is set.
struct count_place {
	int32_t node, socket, die, core, cpu, tid;
};

enum metric_style { METRIC_PLAIN, METRIC_RATIO, METRIC_SHARE, METRIC_FINE_SHARE };

struct count_metric {
	double value;
	const char *unit; // NULL if there is no metric.
	enum metric_style style;
};

struct count_row {
	uint32_t counter; // Its index in the table.
	struct count_place place;
	char comm[THREAD_NAME_SIZE]; // Of place.tid.
	uint32_t cpus; // How many of them count here.
	bool supported;
	struct average value; // In counts, not in the counter's unit.
	struct average enabled_ns, running_ns;
	struct count_metric metrics[2];
};

static inline bool count_row_is_counted(const struct count_row *row)
{
	return row->supported && row->running_ns.mean > 0;
}

// Set the first two, and zero the rest.
struct count_totals {
	enum count_split split;
	bool no_scale;
	VECTOR(struct count_row) rows;
	struct hash_index index;
	struct average elapsed_ns;
};

void count_totals_deinit(struct count_totals *totals); // Usable as a guard; keeps the settings.

// Adds one run, or with `last_interval` only what was counted since the round before.
void count_totals_add(struct count_totals *totals, const struct count_table *table,
		      bool last_interval, uint64_t elapsed_ns);
// Works out the metrics, and puts the rows in perf's order. Nothing can be added after it.
void count_totals_finish(struct count_totals *totals, const struct count_table *table);
