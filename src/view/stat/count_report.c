#include "view/stat/count_report.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>

#include "base/output_file.h"
#include "base/text.h"
#include "base/units.h"
#include "view/stat/metric_lines.h"
#include "view/text/put.h"
#include "view/text/terminal.h"

enum { INTERVALS_PER_HEADING = 25, MIN_UNIT_WIDTH = 4 };

void count_report_deinit(struct count_report *report)
{
	count_totals_deinit(&report->totals);
	vector_deinit(&report->run_times_ns);
}

static void configure(struct count_totals *totals, const struct count_report *report)
{
	totals->split = report->layout.split;
	totals->no_scale = report->no_scale;
	totals->cache_level = report->layout.cache_level;
	totals->metrics = report->metrics;
}

static void put_rows(struct buffer *out, const struct count_report *report,
		     const struct count_table *table, struct count_totals *totals,
		     const char *stamp)
{
	count_totals_finish(totals, table);
	if (report->layout.metrics_only) {
		metric_lines_put(out, &report->layout, stamp, totals);
		return;
	}
	count_totals_sort(totals);
	vector_for_each(row, &totals->rows)
		if (!report->layout.hide_idle || row->value.mean > 0)
			count_line_put(out, &report->layout, stamp,
				       &table->counters.items[row->counter], row);
}

static void put_interval(struct buffer *out, struct count_report *report,
			 const struct count_table *table, uint64_t time_ns)
{
	if (report->clear_screen)
		buffer_put_text(out, CLEAR_SCREEN);
	bool repeats_heading =
		count_layout_is_columns(&report->layout) &&
		(report->clear_screen || report->intervals % INTERVALS_PER_HEADING == 0);
	if (report->layout.metrics_only && (repeats_heading || !report->intervals))
		metric_heading_put(out, &report->layout, true, report->metrics);
	else if (repeats_heading)
		count_heading_put(out, &report->layout);
	SCOPED(count_totals_deinit) struct count_totals totals = { 0 };
	configure(&totals, report);
	count_totals_add(&totals, table, true, time_ns - MIN(report->last_interval_ns, time_ns));
	SCOPED(memory_release)
	char *stamp =
		string_printf("%" PRIu64 ".%09" PRIu64, time_ns / NS_PER_S, time_ns % NS_PER_S);
	put_rows(out, report, table, &totals, stamp);
	report->intervals++;
	report->last_interval_ns = time_ns;
}

static void put_run_table(struct buffer *out, const struct count_report *report, int decimals)
{
	double mean_s = report->totals.elapsed_ns.mean / NS_PER_S;
	int indent = MAX(16 - decimals, 1);
	buffer_printf(out, "%*s# Table of individual measurements:\n", indent, "");
	vector_for_each(time_ns, &report->run_times_ns) {
		double time_s = (double)*time_ns / NS_PER_S;
		buffer_printf(out, " %17.*f (%+.*f) ", decimals, time_s, decimals, time_s - mean_s);
		// A mark for every 5% that it is off.
		put_repeated(out, '#', 1 + (size_t)MIN(20 * fabs(time_s - mean_s) / time_s, 40));
		buffer_put_u8(out, '\n');
	}
	buffer_printf(out, "\n%*s# Final result:\n", indent, "");
}

static void put_times(struct buffer *out, const struct count_report *report,
		      const struct count_round *round)
{
	const struct average *elapsed = &report->totals.elapsed_ns;
	if (elapsed->count == 1) {
		buffer_printf(out, " %17.9f seconds time elapsed\n", elapsed->mean / NS_PER_S);
		if (round->has_usage)
			buffer_printf(out, "\n %17.9f seconds user\n %17.9f seconds sys\n\n",
				      (double)round->user_ns / NS_PER_S,
				      (double)round->system_ns / NS_PER_S);
		return;
	}
	// Three digits of the error are shown.
	double error_s = average_error(elapsed) / NS_PER_S;
	int decimals = 2 + (error_s > 1 ? 0 : (int)ceil(-log10(MAX(error_s, 1e-7))));
	if (report->with_table)
		put_run_table(out, report, decimals);
	buffer_printf(out, " %17.*f +- %.*f seconds time elapsed  ( +-%6.2f%% )\n", decimals,
		      elapsed->mean / NS_PER_S, decimals, error_s, average_error_percent(elapsed));
}

static void put_final(struct buffer *out, struct count_report *report,
		      const struct count_table *table, const struct count_round *round)
{
	report->layout.with_noise = report->run_times_ns.count > 1;
	if (!count_layout_is_columns(&report->layout)) {
		bool stamped = report->has_intervals && report->layout.separator &&
			       !report->unstamped_summary;
		if (report->layout.metrics_only && !report->has_intervals)
			metric_heading_put(out, &report->layout, false, report->metrics);
		put_rows(out, report, table, &report->totals, stamped ? "summary" : NULL);
		return;
	}
	buffer_put_text(out, "\n Performance counter stats for ");
	text_put_printable(out, report->subject);
	if (report->layout.with_noise)
		buffer_printf(out, " (%zu runs)", report->run_times_ns.count);
	buffer_put_text(out, ":\n\n");
	if (report->layout.metrics_only)
		metric_heading_put(out, &report->layout, false, report->metrics);
	put_rows(out, report, table, &report->totals, NULL);
	if (table->counters.count)
		buffer_put_u8(out, '\n');
	put_times(out, report, round);
	buffer_put_u8(out, '\n');
}

static void put_round(struct buffer *out, struct count_report *report,
		      const struct count_table *table, const struct count_round *round)
{
	if (!round->is_final) {
		put_interval(out, report, table, round->time_ns);
		return;
	}
	report->last_interval_ns = 0;
	if (report->has_intervals && !report->with_summary)
		return;
	configure(&report->totals, report);
	count_totals_add(&report->totals, table, false, round->time_ns);
	vector_push(&report->run_times_ns, round->time_ns);
	if (report->run_times_ns.count < report->runs && !round->was_interrupted)
		return;
	put_final(out, report, table, round);
	count_report_deinit(report);
}

struct error *count_report_add(struct count_report *report, const struct count_table *table,
			       const struct count_round *round)
{
	report->layout.unit_width = MIN_UNIT_WIDTH;
	vector_for_each(counter, &table->counters)
		if (counter->unit)
			report->layout.unit_width =
				MAX(report->layout.unit_width, (int)strlen(counter->unit));
	// Only what people read follows their locale.
	locale_t users = count_layout_is_columns(&report->layout) ?
				 newlocale(LC_NUMERIC_MASK, "", (locale_t)0) :
				 (locale_t)0;
	locale_t earlier = uselocale(users);
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	put_round(&text, report, table, round);
	uselocale(earlier);
	if (users)
		freelocale(users);
	if (fputs(buffer_text(&text), report->out) == EOF || fflush(report->out) != 0)
		return output_write_error(errno, report->path);
	return NULL;
}
