// Finds the counters behind each metric's events, and works the metrics out from their rows.
#pragma once

#include "analysis/counts/count_row.h"
#include "kernel/metrics/metric.h"

// A metric for one cgroup and one kind of core.
struct metric_binding {
	const struct metric *metric;
	char *label; // Its unit and its name, as perf prints them.
	char *heading; // That, with what sets it apart from the metric's other bindings.
	u32_vector counters; // For each of its formula's events.
	u32_vector sources; // The same, as a formula_input has them.
};
typedef VECTOR(struct metric_binding) metric_binding_vector;

// The set must outlive the bindings. A metric that finds no counters gets a note.
void metric_bindings_create(const struct metric_set *set, const struct count_table *table,
			    struct notes *notes, metric_binding_vector *out);
void metric_bindings_deinit(metric_binding_vector *bindings); // Usable as a guard.

// Adds each metric to the row of its first event, among the rows of one place.
void metric_bindings_evaluate(const metric_binding_vector *bindings,
			      const struct count_table *table, struct count_row *rows, size_t count,
			      double elapsed_ns);

// Counts that have been made, as a source of metrics.
struct metric_table {
	struct metric_source source;
	const struct count_table *table;
};
void metric_table_init(struct metric_table *counts, const struct count_table *table,
		       const struct host_desc *host);
void metric_table_deinit(struct metric_table *counts); // Usable as a guard.
