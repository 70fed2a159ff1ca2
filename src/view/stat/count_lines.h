// One row of `stat` in each of perf's three layouts: columns, separated values, and JSON.
#pragma once

#include "analysis/counts/count_totals.h"
#include "base/buffer.h"

struct count_layout {
	const char *separator; // -x, or NULL.
	bool json;
	bool group_digits; // In columns, as the thread's locale does it.
	enum count_split split;
	int cache_level; // For SPLIT_CACHE; from 1.
	bool metrics_only;
	bool hide_idle; // Leave out what counted nothing.
	int unit_width; // In columns.
	bool with_noise; // There were several runs.
};

static inline bool count_layout_is_columns(const struct count_layout *layout)
{
	return !layout->separator && !layout->json;
}

// `stamp` starts the line: an interval's time, "summary", or NULL.
void count_line_put(struct buffer *out, const struct count_layout *layout, const char *stamp,
		    const struct counter *counter, const struct count_row *row);
// The names of the columns of intervals.
void count_heading_put(struct buffer *out, const struct count_layout *layout);

// The start of a line, up to the count; and the names of those columns.
void count_lead_put(struct buffer *out, const struct count_layout *layout, const char *stamp,
		    const struct count_row *row);
void count_lead_heading_put(struct buffer *out, const struct count_layout *layout, bool is_stamped);

int count_metric_decimals(const struct count_metric *metric);
