#include "analysis/counts/count_totals.h"

#include <math.h>

#include "analysis/counts/count_metrics.h"

void average_add(struct average *average, double value)
{
	double step = value - average->mean;
	average->mean += step / ++average->count;
	average->squares += step * (value - average->mean);
}

double average_error(const struct average *average)
{
	return average->count < 2 ? 0 :
				    sqrt(average->squares / (average->count - 1) / average->count);
}

double average_error_percent(const struct average *average)
{
	return average->mean > 0 ? 100 * average_error(average) / average->mean : 0;
}

void count_totals_deinit(struct count_totals *totals)
{
	vector_for_each(row, &totals->rows)
		free(row->metrics.items);
	free(totals->rows.items);
	hash_index_deinit(&totals->index);
	*totals = (struct count_totals){ totals->split, totals->no_scale, totals->cache_level,
					 totals->metrics };
}

static struct count_place place_of(const struct count_totals *totals,
				   const struct count_table *table, const struct count_cell *cell)
{
	struct counted_cpu cpu = { 0 };
	if (cell->cpu >= 0 && (size_t)cell->cpu < table->topology.count)
		cpu = table->topology.items[cell->cpu];
	switch (totals->split) {
	case SPLIT_CPU:
		return (struct count_place){ .cpu = cell->cpu };
	case SPLIT_CORE:
		return (struct count_place){ .socket = cpu.socket,
					     .die = cpu.die,
					     .core = cpu.core };
	case SPLIT_CLUSTER:
		return (struct count_place){ .socket = cpu.socket,
					     .die = cpu.die,
					     .cluster = cpu.cluster };
	case SPLIT_CACHE:
		return (struct count_place){ .socket = cpu.socket,
					     .die = cpu.die,
					     .cache = cpu.caches[totals->cache_level - 1] - 1 };
	case SPLIT_DIE:
		return (struct count_place){ .socket = cpu.socket, .die = cpu.die };
	case SPLIT_SOCKET:
		return (struct count_place){ .socket = cpu.socket };
	case SPLIT_NODE:
		return (struct count_place){ .node = cpu.node };
	case SPLIT_THREAD:
		return (struct count_place){ .tid = table->threads.items[cell->thread].tid };
	default:
		return (struct count_place){ 0 };
	}
}

static uint32_t find_row(struct count_totals *totals, uint32_t counter, struct count_place place)
{
	uint64_t hash = hash_mix(hash_bytes(&place, sizeof place), counter);
	uint32_t id;
	for (struct hash_probe probe = hash_probe_start(&totals->index, hash);
	     hash_probe_next(&probe, &id);) {
		const struct count_row *row = &totals->rows.items[id];
		if (row->counter == counter && memcmp(&row->place, &place, sizeof place) == 0)
			return id;
	}
	id = totals->rows.count;
	hash_index_add(&totals->index, hash, id);
	vector_push(&totals->rows, (struct count_row){ .counter = counter, .place = place });
	return id;
}

// A row's share of one run.
struct sum {
	double value, enabled_ns, running_ns;
	uint32_t cpus, cells;
};

static uint64_t growth(uint64_t now, uint64_t before)
{
	return now > before ? now - before : 0;
}

// Each cell is scaled by itself, as each CPU shares its counters in its own way.
static void add_cell(struct sum *sum, const struct count_cell *cell, bool last_step, bool scale)
{
	struct count start = last_step ? cell->before : (struct count){ 0 };
	double value = (double)growth(cell->now.value, start.value);
	double enabled_ns = (double)growth(cell->now.enabled_ns, start.enabled_ns);
	double running_ns = (double)growth(cell->now.running_ns, start.running_ns);
	if (scale && running_ns > 0 && running_ns < enabled_ns)
		value = round(value * enabled_ns / running_ns);
	sum->value += value;
	sum->enabled_ns += enabled_ns;
	sum->running_ns += running_ns;
}

void count_totals_add(struct count_totals *totals, const struct count_table *table,
		      bool last_interval, uint64_t elapsed_ns)
{
	SCOPED(vector_release) VECTOR(struct sum) sums = { 0 };
	for (uint32_t i = 0; i < table->counters.count; i++) {
		const struct counter *counter = &table->counters.items[i];
		if (totals->split == SPLIT_NONE)
			find_row(totals, counter->merged_into, (struct count_place){ 0 });
		vector_for_each(cell, &counter->cells) {
			uint32_t id = find_row(totals, counter->merged_into,
					       place_of(totals, table, cell));
			struct count_row *row = &totals->rows.items[id];
			row->supported |= counter->supported;
			memcpy(row->comm, table->threads.items[cell->thread].comm,
			       sizeof row->comm);
			while (sums.count <= id)
				vector_push(&sums, (struct sum){ 0 });
			sums.items[id].cells++;
			sums.items[id].cpus += counter->merged_into == i;
			add_cell(&sums.items[id], cell, last_interval || counter->is_level,
				 !totals->no_scale && !counter->is_level);
		}
	}
	for (size_t id = 0; id < sums.count; id++) {
		const struct sum *sum = &sums.items[id];
		struct count_row *row = &totals->rows.items[id];
		if (!sum->cells)
			continue;
		row->cpus = sum->cpus;
		row->cells = sum->cells;
		average_add(&row->value, sum->value);
		average_add(&row->enabled_ns, sum->enabled_ns);
		average_add(&row->running_ns, sum->running_ns);
	}
	average_add(&totals->elapsed_ns, (double)elapsed_ns);
}

static int compare_places(const struct count_place *a, const struct count_place *b)
{
	const int orders[] = { COMPARE(a->node, b->node),   COMPARE(a->socket, b->socket),
			       COMPARE(a->die, b->die),	    COMPARE(a->cluster, b->cluster),
			       COMPARE(a->cache, b->cache), COMPARE(a->core, b->core),
			       COMPARE(a->cpu, b->cpu),	    COMPARE(a->tid, b->tid) };
	for (size_t i = 0; i < ARRAY_SIZE(orders); i++)
		if (orders[i])
			return orders[i];
	return 0;
}

static int compare_by_place(const void *left, const void *right)
{
	const struct count_row *a = left, *b = right;
	int order = compare_places(&a->place, &b->place);
	return order ? order : COMPARE(a->counter, b->counter);
}

static int compare_by_counter(const void *left, const void *right)
{
	const struct count_row *a = left, *b = right;
	return a->counter != b->counter ? COMPARE(a->counter, b->counter) : compare_by_place(a, b);
}

static int compare_by_value(const void *left, const void *right)
{
	const struct count_row *a = left, *b = right;
	int order = a->counter == b->counter ? COMPARE(b->value.mean, a->value.mean) : 0;
	return order ? order : compare_by_counter(a, b);
}

void count_totals_finish(struct count_totals *totals, const struct count_table *table)
{
	struct count_row *rows = totals->rows.items;
	vector_sort(&totals->rows, compare_by_place);
	for (size_t first = 0, end = 0; first < totals->rows.count; first = end) {
		while (end < totals->rows.count && count_rows_share_place(&rows[first], &rows[end]))
			end++;
		if (totals->metrics)
			metric_bindings_evaluate(totals->metrics, table, rows + first, end - first,
						 totals->elapsed_ns.mean);
		else
			count_metrics_derive(table, rows + first, end - first,
					     totals->elapsed_ns.mean);
	}
}

void count_totals_sort(struct count_totals *totals)
{
	if (totals->split == SPLIT_CPU)
		vector_sort(&totals->rows, compare_by_counter);
	else if (totals->split == SPLIT_THREAD)
		vector_sort(&totals->rows, compare_by_value);
}
