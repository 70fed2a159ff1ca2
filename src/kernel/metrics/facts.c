#include "kernel/metrics/facts.h"

#include <math.h>
#include <strings.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/file.h"
#include "base/units.h"
#include "kernel/events/pmu.h"
#include "kernel/system/system.h"

#define MIDR "#midr"

static void add(metric_fact_vector *facts, const char *name, double value)
{
	vector_push(facts, (struct metric_fact){ name, value });
}

// For a quantity that reads as 0 where it is not known.
static void add_if_known(metric_fact_vector *facts, const char *name, double value)
{
	if (value > 0)
		add(facts, name, value);
}

static void add_host(metric_fact_vector *facts, const struct host_desc *host)
{
	add_if_known(facts, "#num_cpus", host->cpus_available);
	add_if_known(facts, "#num_cpus_online", host->cpus_online);
	const char *nominal = host->cpu_desc ? strstr(host->cpu_desc, "@ ") : NULL; // "@ 2.40GHz"
	add_if_known(facts, "#system_tsc_freq", nominal ? 1e9 * strtod(nominal + 2, NULL) : 0);
	uint64_t midr = 0;
	error_destroy(parse_u64(host->cpu_id ?: "", &midr));
	add_if_known(facts, MIDR, (uint32_t)midr);
}

static void add_topology(metric_fact_vector *facts, const struct count_table *table,
			 uint32_t cpus_online, bool is_whole_machine)
{
	SCOPED(id_map_deinit) struct id_map cores = { 0 };
	SCOPED(id_map_deinit) struct id_map dies = { 0 };
	SCOPED(id_map_deinit) struct id_map packages = { 0 };
	vector_for_each(cpu, &table->topology) {
		if (cpu->core < 0)
			continue;
		uint64_t die = hash_mix(hash_mix(0, cpu->socket), cpu->die);
		id_map_put(&packages, cpu->socket);
		id_map_put(&dies, die);
		id_map_put(&cores, hash_mix(die, cpu->core));
	}
	if (!cores.count)
		return;
	add(facts, "#num_cores", (double)cores.count);
	add(facts, "#num_dies", (double)dies.count);
	add(facts, "#num_packages", (double)packages.count);
	add(facts, "#smt_on", cpus_online > cores.count);
	add(facts, "#core_wide", cpus_online <= cores.count || is_whole_machine);
}

// 0 if the CPU does not tell.
static double tsc_hertz(void)
{
#ifdef __x86_64__
	enum { TSC_LEAF = 0x15 };
	unsigned denominator = 0, numerator = 0, crystal_hertz = 0, reserved;
	if (__get_cpuid(TSC_LEAF, &denominator, &numerator, &crystal_hertz, &reserved) &&
	    denominator)
		return (double)crystal_hertz * numerator / denominator;
#endif
	return 0;
}

static uint64_t read_hex(const char *folder, const char *file)
{
	SCOPED(memory_release) char *text = file_read_value("%s/%s", folder, file);
	return text ? strtoull(text, NULL, 16) : 0;
}

// An Arm PMU tells how many operations its core takes in a cycle. One number must hold for all.
static double pipeline_slots(void)
{
	SCOPED(pmus_deinit) pmu_vector pmus = { 0 };
	pmus_read(&pmus);
	uint64_t fewest = UINT64_MAX, most = 0;
	vector_for_each(pmu, &pmus) {
		if (!pmu->is_core)
			continue;
		uint64_t slots = read_hex(pmu->folder, "caps/slots");
		fewest = MIN(fewest, slots);
		most = MAX(most, slots);
	}
	return fewest == most ? (double)most : 0;
}

void metric_facts_of_machine(metric_fact_vector *facts, const struct host_desc *host,
			     bool is_cpu_wide, bool is_whole_machine)
{
	add(facts, "#target_cpu", is_cpu_wide);
	add_if_known(facts, "#system_tsc_freq", tsc_hertz());
	add_if_known(facts, "#slots", pipeline_slots());
	add_if_known(facts, MIDR,
		     (uint32_t)read_hex(sysfs_root(),
					"devices/system/cpu/cpu0/regs/identification/midr_el1"));
	SCOPED(memory_release)
	char *nfit = string_printf("%s/firmware/acpi/tables/NFIT", sysfs_root());
	add(facts, "#has_pmem", access(nfit, F_OK) == 0);
	add_host(facts, host);

	SCOPED(vector_release) u32_vector online = { 0 };
	SCOPED(count_table_deinit) struct count_table table = { 0 };
	error_destroy(cpus_online(&online));
	vector_for_each(cpu, &online) {
		struct cpu_place place = cpu_locate(*cpu);
		vector_push(&table.topology, (struct counted_cpu){ place.node, place.socket,
								   place.die, place.core });
	}
	add_topology(facts, &table, online.count, is_whole_machine);
}

void metric_facts_of_recording(metric_fact_vector *facts, const struct host_desc *host,
			       const struct count_table *table)
{
	size_t cpus = 0;
	vector_for_each(counter, &table->counters)
		cpus = MAX(cpus, counter->cells.count);
	bool is_cpu_wide = !count_table_has_tasks(table);
	add(facts, "#target_cpu", is_cpu_wide);
	add_host(facts, host);
	add_topology(facts, table, host->cpus_online, is_cpu_wide && cpus >= host->cpus_online);
}

double metric_fact_find(const metric_fact_vector *facts, const char *name)
{
	vector_for_each(fact, facts)
		if (strcasecmp(fact->name, name) == 0)
			return fact->value;
	return NAN;
}

double metric_facts_match_cpu(const metric_fact_vector *facts, const char *midr)
{
	const uint64_t version_bits = 0x00f0000f; // The variant and the revision.
	double own = metric_fact_find(facts, MIDR);
	uint64_t wanted = 0;
	SCOPED(error_release) struct error *err = parse_u64(midr, &wanted);
	if (err || isnan(own))
		return NAN;
	return !(((uint64_t)own ^ wanted) & ~version_bits) && (uint64_t)own >= wanted;
}
