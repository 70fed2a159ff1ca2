// What `stat` prints: lines for each interval, or a report at the end of its runs.
#pragma once

#include "view/stat/count_lines.h"

// Set the first group, and zero the rest.
struct count_report {
	FILE *out;
	const char *path; // For messages.
	const char *subject; // "'ls'", "process id '12'".
	struct count_layout layout; // Its width and noise are worked out here.
	bool no_scale;
	bool has_intervals;
	bool with_summary; // After the intervals.
	bool unstamped_summary; // In separated values.
	bool clear_screen; // Before each interval.
	bool with_table; // Of each run's time.
	const metric_binding_vector *metrics; // Or NULL.
	uint32_t runs; // How many make one report.

	struct count_totals totals;
	u64_vector run_times_ns;
	uint64_t intervals, last_interval_ns;
};

void count_report_deinit(struct count_report *report); // Usable as a guard.

// Takes one round, and prints what is due.
struct error *count_report_add(struct count_report *report, const struct count_table *table,
			       const struct count_round *round);
