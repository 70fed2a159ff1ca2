// `stat --metric-only`: a column for each metric, and a line for each place.
#pragma once

#include "view/stat/count_lines.h"

void metric_heading_put(struct buffer *out, const struct count_layout *layout, bool is_stamped,
			const metric_binding_vector *bindings);
// The rows are in order of place. `stamp` is as for count_line_put.
void metric_lines_put(struct buffer *out, const struct count_layout *layout, const char *stamp,
		      const struct count_totals *totals);
