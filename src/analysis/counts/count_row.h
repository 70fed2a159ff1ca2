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
