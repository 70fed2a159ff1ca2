#include "view/trace/summary_table.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "view/text/put.h"
#include "view/trace/values.h"

// As in perf, a call is two events.
static void put_heading(struct buffer *out, const struct call_summary *summary,
			const struct call_section *section)
{
	buffer_put_text(out, summary->mode == SUMMARY_CGROUP ? " cgroup " : " ");
	if (section->name)
		text_put_printable(out, section->name);
	else if (summary->mode == SUMMARY_CGROUP)
		buffer_printf(out, "with id %" PRIu64, section->key);
	else
		buffer_put_text(out, "total");
	if (summary->mode == SUMMARY_THREAD && !section->is_rest)
		buffer_printf(out, " (%d)", section->tid);
	buffer_printf(out, ", %" PRIu64 " events", 2 * section->calls);
	if (summary->mode == SUMMARY_THREAD)
		buffer_printf(out, ", %.1f%%", percent_of(section->calls, summary->calls));
	buffer_printf(out, "\n\n   %-15s %8s %7s %6s %9s %9s %9s %12s%s\n", "syscall", "calls",
		      "errors", "total", "min", "avg", "max", "stddev",
		      summary->mode == SUMMARY_FILE ? "  file" :
		      summary->mode == SUMMARY_PEER ? "  peer" :
						      "");
	buffer_printf(out, "%43s %9s %9s %9s %10s\n", "(msec)", "(msec)", "(msec)", "(msec)",
		      "(%)");
	buffer_put_text(out, "   --------------- --------  ------ -------- --------- --------- "
			     "---------     ------\n");
}

static void put_row(struct buffer *out, const struct summary_row *row, bool with_errnos)
{
	const struct call_totals *totals = &row->totals;
	double total_ms = (double)totals->total_ns / NS_PER_MS;
	buffer_put_text(out, "   ");
	put_name(out, row->name, -15);
	buffer_printf(out, " %8" PRIu64 " %6" PRIu64 " %9.3f %9.3f %9.3f %9.3f %9.2f%%",
		      totals->calls, row->errors, total_ms, (double)totals->min_ns / NS_PER_MS,
		      total_ms / (double)totals->calls, (double)totals->max_ns / NS_PER_MS,
		      call_totals_spread(totals));
	if (row->object) {
		buffer_put_text(out, "  ");
		text_put_printable(out, row->object);
	}
	buffer_put_u8(out, '\n');
	for (size_t i = 0; with_errnos && i < row->error_counts.count; i++) {
		buffer_put_text(out, "\t\t\t\t");
		errno_put_name(out, row->error_counts.items[i].errnum);
		buffer_printf(out, ": %" PRIu64 "\n", row->error_counts.items[i].calls);
	}
}

void summary_table_put(struct buffer *out, const struct call_summary *summary,
		       const struct summary_table_settings *settings)
{
	buffer_put_text(out, "\n Summary of events:\n\n");
	if (!summary->rows.count)
		buffer_put_text(out, " No system call began and returned during the trace.\n\n");
	const struct summary_row *rows = summary->rows.items;
	for (size_t first = 0, end = 0; first < summary->rows.count; first = end) {
		put_heading(out, summary, &summary->sections.items[rows[first].section]);
		size_t most = settings->max_rows ?: SIZE_MAX;
		for (; end < summary->rows.count && rows[end].section == rows[first].section; end++)
			if (end - first < most)
				put_row(out, &rows[end], settings->with_errnos);
		if (end - first > most)
			buffer_printf(out, "   ... and %zu more\n", end - first - most);
		buffer_put_text(out, "\n\n");
	}
}
