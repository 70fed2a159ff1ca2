// The figures that `stat` prints beside counts, such as instructions per cycle.
#pragma once

#include "analysis/counts/count_row.h"

// Sets the metrics of the rows of one place.
void count_metrics_derive(const struct count_table *table, struct count_row *rows, size_t count,
			  double elapsed_ns);
