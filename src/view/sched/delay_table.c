#include "view/sched/delay_table.h"

#include <inttypes.h>

#include "base/units.h"
#include "view/sched/sched_text.h"
#include "view/text/put.h"
#include "view/text/terminal.h"

enum { TASK_WIDTH = 24, HEADING_RULE = 139, TOTAL_RULE = 113, LAST_RULE = 51 };

static void put_rule(struct buffer *out, size_t length)
{
	buffer_put_u8(out, ' ');
	put_repeated(out, '-', length);
	buffer_put_u8(out, '\n');
}

static double in_ms(uint64_t time_ns)
{
	return (double)time_ns / NS_PER_MS;
}

static void put_sums(struct buffer *out, const struct delay_row *row)
{
	buffer_printf(out, "|%11.3f ms |%9" PRIu64 " |", in_ms(row->runtime_ns), row->count);
}

static void put_row(struct buffer *out, const struct delay_row *row, bool with_holder)
{
	size_t start = out->size;
	buffer_put_text(out, "  ");
	put_name(out, row->thread->comm, 0);
	if (row->thread_count > 1)
		buffer_printf(out, ":(%u) ", row->thread_count);
	else
		buffer_printf(out, ":%d ", row->thread->tid);
	put_padding(out, start, TASK_WIDTH);
	put_sums(out, row);
	buffer_printf(out,
		      " avg:%8.3f ms | max:%8.3f ms | max start: ", in_ms(delay_average_ns(row)),
		      in_ms(row->longest_ns));
	put_seconds(out, row->longest_end_ns - row->longest_ns, 12);
	buffer_put_text(out, " s | max end: ");
	put_seconds(out, row->longest_end_ns, 12);
	buffer_put_text(out, " s");
	if (with_holder && row->longest_behind) {
		buffer_put_text(out, " | ");
		if (row->longest_behind->tid)
			put_sched_thread(out, row->longest_behind, 0);
		else
			buffer_put_text(out, "<idle>");
	}
	buffer_put_u8(out, '\n');
}

void delay_table_print(FILE *out, const struct delays *delays, bool with_holders)
{
	SCOPED(vector_release) delay_row_vector rows = { 0 };
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	delays_list(delays, &rows);
	buffer_put_u8(&text, '\n');
	put_rule(&text, HEADING_RULE);
	buffer_printf(&text, "  %-22s|%13s  |  %-8s| %-16s| %-16s| %-26s| %-23s|%s\n", "Task",
		      "Runtime ms", "Count", "Avg delay ms", "Max delay ms", "Max delay start",
		      "Max delay end", with_holders ? " Had the CPU" : "");
	put_rule(&text, HEADING_RULE);
	struct delay_row total = { 0 };
	vector_for_each(row, &rows) {
		put_row(&text, row, with_holders);
		total.runtime_ns += row->runtime_ns;
		total.count += row->count;
	}
	put_rule(&text, TOTAL_RULE);
	buffer_printf(&text, "%-*s", TASK_WIDTH, "  TOTAL:");
	put_sums(&text, &total);
	buffer_put_u8(&text, '\n');
	put_rule(&text, LAST_RULE);
	buffer_put_u8(&text, '\n');
	flush_text(&text, out, true);
}
