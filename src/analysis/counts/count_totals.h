// Turns counts into the lines of `stat`: scaled for multiplexing, added up by place, averaged over
// runs, and with the figures that follow from them.
#pragma once

#include "analysis/counts/metric_bindings.h"
#include "base/containers/hash_index.h"

void average_add(struct average *average, double value);
double average_error(const struct average *average); // The standard error of the mean.
double average_error_percent(const struct average *average);

// Set the first group, and zero the rest.
struct count_totals {
	enum count_split split;
	bool no_scale;
	int cache_level; // For SPLIT_CACHE; from 1.
	const metric_binding_vector *metrics; // In place of the usual figures, or NULL.

	VECTOR(struct count_row) rows;
	struct hash_index index;
	struct average elapsed_ns;
};

void count_totals_deinit(struct count_totals *totals); // Usable as a guard; keeps the settings.

// Adds one run, or with `last_interval` only what was counted since the round before.
void count_totals_add(struct count_totals *totals, const struct count_table *table,
		      bool last_interval, uint64_t elapsed_ns);
// Works out the metrics, and puts the rows in order of place. Nothing can be added after it.
void count_totals_finish(struct count_totals *totals, const struct count_table *table);
// Puts them in perf's order, which for CPUs and threads goes by event.
void count_totals_sort(struct count_totals *totals);
