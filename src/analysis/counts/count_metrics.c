#include "analysis/counts/count_metrics.h"

#include "base/containers/id_map.h"
#include "base/units.h"

// What a counter counts, whichever PMU and privilege level it is for.
#define KIND(type, config) ((uint64_t)(type) << 32 | (config))
#define HARDWARE(name) KIND(PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name)
#define CACHE(name, result)      \
	KIND(PERF_TYPE_HW_CACHE, \
	     PERF_COUNT_HW_CACHE_##name | PERF_COUNT_HW_CACHE_RESULT_##result << 16)
#define CLOCK KIND(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK)
#define OTHER UINT64_MAX

// The units are part of perf's output, which scripts parse.
static const struct ratio {
	uint64_t of, per;
	const char *unit;
	enum metric_style style;
} ratios[] = {
	{ HARDWARE(CPU_CYCLES), CLOCK, "GHz", METRIC_PLAIN },
	{ HARDWARE(INSTRUCTIONS), HARDWARE(CPU_CYCLES), "insn per cycle", METRIC_RATIO },
	{ HARDWARE(BRANCH_MISSES), HARDWARE(BRANCH_INSTRUCTIONS), "of all branches", METRIC_SHARE },
	{ HARDWARE(CACHE_MISSES), HARDWARE(CACHE_REFERENCES), "of all cache refs",
	  METRIC_FINE_SHARE },
	{ HARDWARE(STALLED_CYCLES_FRONTEND), HARDWARE(CPU_CYCLES), "frontend cycles idle",
	  METRIC_SHARE },
	{ HARDWARE(STALLED_CYCLES_BACKEND), HARDWARE(CPU_CYCLES), "backend cycles idle",
	  METRIC_SHARE },
	{ CACHE(L1D, MISS), CACHE(L1D, ACCESS), "of all L1-dcache accesses", METRIC_SHARE },
	{ CACHE(L1I, MISS), CACHE(L1I, ACCESS), "of all L1-icache accesses", METRIC_SHARE },
	{ CACHE(LL, MISS), CACHE(LL, ACCESS), "of all LL-cache accesses", METRIC_SHARE },
	{ CACHE(DTLB, MISS), CACHE(DTLB, ACCESS), "of all dTLB cache accesses", METRIC_SHARE },
	{ CACHE(ITLB, MISS), CACHE(ITLB, ACCESS), "of all iTLB cache accesses", METRIC_SHARE },
};

static uint64_t kind_of(const struct perf_event_attr *attr)
{
	if (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE)
		return KIND(attr->type, (uint32_t)attr->config);
	bool is_clock =
		attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						     attr->config == PERF_COUNT_SW_TASK_CLOCK);
	return is_clock ? CLOCK : OTHER;
}

// Names the counter of some kind that is comparable with this one: of the same cgroup and, unless
// it is a clock, of the same privilege levels and kind of core.
static uint64_t partner_key(const struct counter *counter, uint64_t kind)
{
	const struct perf_event_attr *attr = &counter->attr;
	const char *cgroup = counter->cgroup ? counter->cgroup : "";
	uint64_t key = hash_mix(hash_bytes(cgroup, strlen(cgroup)), kind);
	if (kind == CLOCK)
		return key;
	uint64_t excluded = attr->exclude_user | attr->exclude_kernel << 1 | attr->exclude_hv << 2 |
			    attr->exclude_host << 3 | attr->exclude_idle << 4;
	return hash_mix(hash_mix(key, excluded), attr->config >> PERF_PMU_TYPE_SHIFT);
}

static double partner_value(const struct id_map *rows, const struct counter *counter, uint64_t kind)
{
	const struct count_row *row = id_map_get(rows, partner_key(counter, kind));
	return row ? row->value.mean : 0;
}

static struct count_metric rate(double per_second)
{
	static const char *const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	size_t unit = 0;
	for (; per_second > 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
		per_second /= 1000;
	return (struct count_metric){ per_second, units[unit] };
}

static struct count_metric main_metric(const struct id_map *rows, const struct counter *counter,
				       double value, double elapsed_ns)
{
	uint64_t kind = kind_of(&counter->attr);
	if (kind == CLOCK && elapsed_ns > 0)
		return (struct count_metric){ value / elapsed_ns, "CPUs utilized" };
	for (const struct ratio *ratio = ratios; ratio < ratios + ARRAY_SIZE(ratios); ratio++) {
		double whole = ratio->of == kind ? partner_value(rows, counter, ratio->per) : 0;
		double factor = ratio->style >= METRIC_SHARE ? 100 : 1;
		if (whole > 0)
			return (struct count_metric){ factor * value / whole, ratio->unit,
						      ratio->style };
		if (ratio->of == kind && kind != HARDWARE(CACHE_MISSES))
			return (struct count_metric){ 0 };
	}
	double clock_ns = partner_value(rows, counter, CLOCK);
	return clock_ns > 0 && !counter->is_level ? rate(value * NS_PER_S / clock_ns) :
						    (struct count_metric){ 0 };
}

void count_metrics_derive(const struct count_table *table, struct count_row *rows, size_t count,
			  double elapsed_ns)
{
	SCOPED(id_map_deinit) struct id_map partners = { 0 };
	for (size_t i = count; i--;) {
		const struct counter *counter = &table->counters.items[rows[i].counter];
		if (count_row_is_counted(&rows[i]))
			id_map_put(&partners, partner_key(counter, kind_of(&counter->attr)))
				->pointer = &rows[i];
	}
	for (struct count_row *row = rows; row < rows + count; row++) {
		const struct counter *counter = &table->counters.items[row->counter];
		if (!count_row_is_counted(row))
			continue;
		vector_push(&row->metrics,
			    main_metric(&partners, counter, row->value.mean, elapsed_ns));
		if (kind_of(&counter->attr) != HARDWARE(INSTRUCTIONS) || row->value.mean <= 0)
			continue;
		double front = partner_value(&partners, counter, HARDWARE(STALLED_CYCLES_FRONTEND));
		double back = partner_value(&partners, counter, HARDWARE(STALLED_CYCLES_BACKEND));
		if (front > 0 || back > 0)
			vector_push(&row->metrics,
				    (struct count_metric){ MAX(front, back) / row->value.mean,
							   "stalled cycles per insn",
							   METRIC_RATIO });
	}
}
