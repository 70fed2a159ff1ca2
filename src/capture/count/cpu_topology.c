#include "capture/count/cpu_topology.h"

#include "base/file.h"
#include "base/text.h"
#include "format/stat/topology.h"
#include "kernel/system/system.h"

static void read_caches(struct counted_cpu *place, const char *folder)
{
	int64_t level;
	for (int index = 0; file_read_number(&level, "%s/cache/index%d/level", folder, index);
	     index++) {
		SCOPED(memory_release)
		char *type = file_read_value("%s/cache/index%d/type", folder, index);
		SCOPED(memory_release)
		char *cpus = file_read_value("%s/cache/index%d/shared_cpu_list", folder, index);
		if (cpus && !text_equal(type ?: "", "Instruction"))
			counted_cpu_set_cache(place, level, strtol(cpus, NULL, 10));
	}
}

void cpu_topology_read(struct count_table *table, const u32_vector *cpus, bool with_caches)
{
	vector_for_each(cpu, cpus) {
		struct cpu_place found = cpu_locate(*cpu);
		struct counted_cpu *place = count_table_cpu(table, *cpu);
		place->node = found.node;
		place->socket = found.socket;
		place->die = found.die;
		place->core = found.core;
		if (!with_caches)
			continue;
		SCOPED(memory_release)
		char *folder = string_printf("%s/devices/system/cpu/cpu%u", sysfs_root(), *cpu);
		read_caches(place, folder);
		int64_t cluster = -1;
		file_read_number(&cluster, "%s/topology/cluster_id", folder);
		place->cluster = (int32_t)MAX(cluster, 0);
		table->has_clusters |= cluster >= 0;
	}
}

void cpu_topology_describe(struct recording *recording)
{
	SCOPED(count_table_deinit) struct count_table table = { 0 };
	error_destroy(cpus_online(&table.cpus));
	cpu_topology_read(&table, &table.cpus, false);
	topology_write_places(recording, &table);
}
