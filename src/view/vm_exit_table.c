#include "view/vm_exit_table.h"

#include <inttypes.h>
#include <math.h>

#include "base/units.h"
#include "view/text/put.h"

enum { MIN_NAME_WIDTH = 20 };

static double average_ns(const struct vm_exit_row *row)
{
	return row->timed_count ? (double)row->total_ns / (double)row->timed_count : 0;
}

// The standard error of the average, as a percentage of it.
static double relative_error(const struct vm_exit_row *row)
{
	double count = (double)row->timed_count, average = average_ns(row);
	if (count < 2 || average == 0)
		return 0;
	double variance = (row->squares - count * average * average) / (count - 1);
	return 100 * sqrt(MAX(variance, 0) / count) / average;
}

static int compare_counts(const void *a, const void *b)
{
	const struct vm_exit_row *first = a, *second = b;
	int order = COMPARE(second->count, first->count);
	return order ? order : strcmp(first->name, second->name);
}

static int compare_times(const void *a, const void *b)
{
	int order = COMPARE(average_ns(b), average_ns(a));
	return order ? order : compare_counts(a, b);
}

static void put_title(struct buffer *out, const struct vm_exit_settings *settings)
{
	buffer_printf(out, "\n\nAnalyze events for %s",
		      settings->pids.count ? "pid(s) " : "all VMs");
	for (size_t i = 0; i < settings->pids.count; i++)
		buffer_printf(out, "%s%u", i ? "," : "", settings->pids.items[i]);
	if (settings->vcpu < 0)
		buffer_put_text(out, ", all VCPUs:\n\n");
	else
		buffer_printf(out, ", VCPU %d:\n\n", settings->vcpu);
}

void vm_exit_table_print(FILE *out, struct vm_exits *exits, bool by_time)
{
	static const char *const headings[] = { "VM-EXIT", "MMIO Access", "IO Port Access" };
	vector_sort(&exits->rows, by_time ? compare_times : compare_counts);
	uint64_t count = 0, total_ns = 0;
	int width = MIN_NAME_WIDTH;
	vector_for_each(row, &exits->rows) {
		count += row->count;
		total_ns += row->total_ns;
		width = MAX(width, (int)strlen(row->name));
	}
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	put_title(&text, exits->settings);
	buffer_printf(&text, "%*s %10s %9s %9s %11s %11s %16s \n\n", width,
		      headings[exits->settings->view], "Samples", "Samples%", "Time%", "Min Time",
		      "Max Time", "Avg time");
	vector_for_each(row, &exits->rows) {
		put_name(&text, row->name, width);
		buffer_printf(
			&text,
			" %10" PRIu64 " %8.2f%% %8.2f%% %9.2fus %9.2fus %9.2fus ( +-%7.2f%% )\n",
			row->count, percent_of(row->count, count),
			percent_of(row->total_ns, total_ns), (double)row->min_ns / 1e3,
			(double)row->max_ns / 1e3, average_ns(row) / 1e3, relative_error(row));
	}
	buffer_printf(&text, "\nTotal Samples:%" PRIu64 ", Total events handled time:%.2fus.\n\n",
		      count, (double)total_ns / 1e3);
	fputs(buffer_text(&text), out);
}
