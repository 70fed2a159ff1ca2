// The arithmetic of `stat` on hardware counts, which few test machines can produce.
#include "unit.h"

#include "view/stat/count_lines.h"

static struct counter *add(struct count_table *table, uint32_t type, uint64_t config,
			   uint64_t value)
{
	if (!table->threads.count)
		vector_push(&table->threads, (struct counted_thread){ -1 });
	struct counter *counter = count_table_add(
		table, "e", &(struct perf_event_attr){ .type = type, .config = config });
	counter->supported = true;
	vector_push(&counter->cells, (struct count_cell){ .now = { value, 100, 100 } });
	return counter;
}

// The lines of `stat -x,` for a run of 2000 ns.
static void assert_lines(const struct count_table *table, struct count_totals totals,
			 const char *expected)
{
	count_totals_add(&totals, table, false, 2000);
	count_totals_finish(&totals, table);
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	struct count_layout layout = { .separator = ",", .split = totals.split };
	vector_for_each(row, &totals.rows)
		count_line_put(&text, &layout, NULL, &table->counters.items[row->counter], row);
	count_totals_deinit(&totals);
	assert_string_equal(buffer_text(&text), expected);
}

static void derived_figures(void **state)
{
	SCOPED(count_table_deinit) struct count_table table = { 0 };
	add(&table, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, 1000);
	add(&table, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 3000);
	add(&table, PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND, 600);
	add(&table, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 6000);
	add(&table, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 400);
	add(&table, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, 10);
	add(&table, PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_LL, 80);
	add(&table, PERF_TYPE_HW_CACHE,
	    PERF_COUNT_HW_CACHE_LL | PERF_COUNT_HW_CACHE_RESULT_MISS << 16, 20);
	assert_lines(&table, (struct count_totals){ SPLIT_NONE },
		     "1000,,e,100,100.00,0.500,CPUs utilized\n"
		     "3000,,e,100,100.00,3.000,GHz\n"
		     "600,,e,100,100.00,20.00,backend cycles idle\n"
		     "6000,,e,100,100.00,2.00,insn per cycle\n"
		     ",,,,,0.10,stalled cycles per insn\n"
		     "400,,e,100,100.00,400.000,M/sec\n"
		     "10,,e,100,100.00,2.50,of all branches\n"
		     "80,,e,100,100.00,80.000,M/sec\n"
		     "20,,e,100,100.00,25.00,of all LL-cache accesses\n");
}

static void only_like_is_divided_by_like(void **state)
{
	SCOPED(count_table_deinit) struct count_table table = { 0 };
	uint64_t atom = UINT64_C(8) << PERF_PMU_TYPE_SHIFT;
	add(&table, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 100);
	add(&table, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES | atom, 50);
	add(&table, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS | atom, 200);
	add(&table, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 300)->attr.exclude_kernel = 1;
	assert_lines(&table, (struct count_totals){ SPLIT_NONE },
		     "100,,e,100,100.00,,\n50,,e,100,100.00,,\n"
		     "200,,e,100,100.00,4.00,insn per cycle\n300,,e,100,100.00,,\n");
}

static void each_cpu_is_scaled_by_its_own_share(void **state)
{
	SCOPED(count_table_deinit) struct count_table table = { 0 };
	struct counter *counter = add(&table, PERF_TYPE_RAW, 1, 10);
	vector_push(&counter->cells, (struct count_cell){ .cpu = 1, .now = { 500, 100, 25 } });
	vector_push(&counter->cells, (struct count_cell){ .cpu = 2, .now = { 0, 50, 0 } });
	for (int cpu = 0; cpu < 3; cpu++)
		count_table_cpu(&table, cpu)->socket = cpu == 2;
	assert_lines(&table, (struct count_totals){ SPLIT_NONE }, "2010,,e,125,50.00,,\n");
	assert_lines(&table, (struct count_totals){ SPLIT_NONE, .no_scale = true },
		     "510,,e,125,50.00,,\n");
	assert_lines(&table, (struct count_totals){ SPLIT_SOCKET },
		     "S0,2,2010,,e,125,62.50,,\nS1,1,<not counted>,,e,0,0.00,,\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(derived_figures),
		cmocka_unit_test(only_like_is_divided_by_like),
		cmocka_unit_test(each_cpu_is_scaled_by_its_own_share),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
