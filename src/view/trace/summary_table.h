// The tables of `trace -s`, in perf's columns.
#pragma once

#include "analysis/trace/call_summary.h"
#include "base/buffer.h"

struct summary_table_settings {
	bool with_errnos;
	uint64_t max_rows; // In each table, or 0.
};

// The summary must be finished.
void summary_table_put(struct buffer *out, const struct call_summary *summary,
		       const struct summary_table_settings *settings);
