#include "format/stat/count_table.h"

void count_table_deinit(struct count_table *table)
{
	vector_for_each(counter, &table->counters) {
		free(counter->name);
		free(counter->unit);
		free(counter->cgroup);
		free(counter->tracepoint_system);
		free(counter->tracepoint_format);
		free(counter->cells.items);
	}
	vector_deinit(&table->counters);
	vector_deinit(&table->threads);
	vector_deinit(&table->cpus);
	vector_deinit(&table->topology);
}

struct counter *count_table_add(struct count_table *table, const char *name,
				const struct perf_event_attr *attr)
{
	uint32_t index = table->counters.count;
	vector_push(&table->counters, (struct counter){ .name = string_copy(name),
							.attr = *attr,
							.scale = 1,
							.merged_into = index,
							.leader = index });
	return vector_last(&table->counters);
}

struct counted_cpu *count_table_cpu(struct count_table *table, uint32_t cpu)
{
	while (table->topology.count <= cpu)
		vector_push(&table->topology, OFFLINE_CPU);
	return &table->topology.items[cpu];
}

void counted_cpu_set_cache(struct counted_cpu *cpu, int64_t level, int64_t first_cpu)
{
	if (level >= 1 && level <= MAX_CACHE_LEVEL && first_cpu >= 0 &&
	    first_cpu < MAX_COUNTED_CPUS)
		cpu->caches[level - 1] = (int32_t)first_cpu + 1;
}
