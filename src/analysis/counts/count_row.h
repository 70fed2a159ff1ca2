// One line of `stat`.
#pragma once

#include "format/stat/count_table.h"

// The mean of some numbers, kept by Welford's method. A zeroed one has none.
struct average {
	uint32_t count;
	double mean, squares;
};

// Only what the split tells apart is set.
struct count_place {
	int32_t node, socket, die, cluster, cache, core, cpu, tid;
};

enum metric_style {
	METRIC_PLAIN,
	METRIC_RATIO,
	METRIC_SHARE,
	METRIC_FINE_SHARE,
	METRIC_NAMED, // These two were asked for, and are NAN where they cannot be worked out.
	METRIC_NAMED_SHARE,
};

struct count_metric {
	double value;
	const char *unit; // NULL if there is no metric.
	enum metric_style style;
	uint32_t binding; // The index of a named one's.
};

struct count_row {
	uint32_t counter; // Its index in the table.
	struct count_place place;
	char comm[THREAD_NAME_SIZE]; // Of place.tid.
	uint32_t cpus; // How many of them count here.
	uint32_t cells; // How many were added up, those of merged counters too.
	bool supported;
	struct average value; // In counts, not in the counter's unit.
	struct average enabled_ns, running_ns;
	VECTOR(struct count_metric) metrics;
};

static inline bool count_row_is_counted(const struct count_row *row)
{
	return row->supported && row->running_ns.mean > 0;
}

static inline bool count_rows_share_place(const struct count_row *a, const struct count_row *b)
{
	return memcmp(&a->place, &b->place, sizeof a->place) == 0;
}
