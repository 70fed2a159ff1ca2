#include "format/stat/topology.h"

#include "base/text.h"
#include "base/units.h"
#include "format/file/features.h"

enum { CACHE_SECTION_VERSION = 1, CACHE_GEOMETRY_WORDS = 3 }; // Line size, sets and ways.

enum { PERF_STRING_ALIGNMENT = 64 };

enum sibling_level { SAME_SOCKET, SAME_DIE, SAME_CORE };

static bool are_siblings(const struct counted_cpu *a, const struct counted_cpu *b,
			 enum sibling_level level)
{
	return a->socket == b->socket && (level < SAME_DIE || a->die == b->die) &&
	       (level < SAME_CORE || a->core == b->core);
}

// The number of sockets, dies or cores, and for each its CPUs, as in "0-3,8-11".
static void put_siblings(struct buffer *out, const struct count_table *table,
			 enum sibling_level level)
{
	const struct counted_cpu *cpus = table->topology.items;
	size_t count = table->topology.count;
	SCOPED(memory_release) bool *is_listed = memory_alloc(count, sizeof *is_listed);
	SCOPED(buffer_deinit) struct buffer lists = { 0 };
	uint32_t groups = 0;
	for (size_t first = 0; first < count; first++) {
		if (is_listed[first] || cpus[first].core < 0)
			continue;
		SCOPED(buffer_deinit) struct buffer list = { 0 };
		for (size_t start = first, end; start < count; start = end + 1) {
			for (end = start;
			     end < count && are_siblings(&cpus[first], &cpus[end], level); end++)
				is_listed[end] = true;
			if (end > start)
				buffer_printf(&list, "%s%zu", list.size ? "," : "", start);
			if (end > start + 1)
				buffer_printf(&list, "-%zu", end - 1);
		}
		// perf tells whether more follows the lists by the size that it would have given
		// them.
		buffer_put_u8(&list, '\0');
		buffer_align(&list, 0, PERF_STRING_ALIGNMENT);
		buffer_put_u32(&lists, list.size);
		buffer_put(&lists, list.bytes, list.size);
		groups++;
	}
	buffer_put_u32(out, groups);
	buffer_put(out, lists.bytes, lists.size);
}

void topology_write_places(struct recording *recording, const struct count_table *table)
{
	recording->host.cpus_available = MAX(recording->host.cpus_available, table->topology.count);
	SCOPED(buffer_deinit) struct buffer cores = { 0 };
	SCOPED(buffer_deinit) struct buffer dies = { 0 };
	SCOPED(buffer_deinit) struct buffer clusters = { 0 };
	put_siblings(&cores, table, SAME_SOCKET);
	put_siblings(&cores, table, SAME_CORE);
	put_siblings(&dies, table, SAME_DIE);
	buffer_put_u32(&clusters, 0); // They have the layout of the dies, without the lists.
	for (uint32_t cpu = 0; cpu < recording->host.cpus_available; cpu++) {
		struct counted_cpu place =
			cpu < table->topology.count ? table->topology.items[cpu] : OFFLINE_CPU;
		buffer_put_u32(&cores, place.core);
		buffer_put_u32(&cores, place.socket);
		buffer_put_u32(&dies, place.die);
		buffer_put_u32(&clusters, place.cluster);
	}
	buffer_put(&cores, dies.bytes, dies.size);
	if (table->has_clusters)
		buffer_put(&cores, clusters.bytes, clusters.size);
	recording_set_feature(recording, FEATURE_CPU_TOPOLOGY, cores.bytes, cores.size);
}

static void describe_nodes(struct recording *recording, const struct count_table *table)
{
	int32_t last_node = 0;
	vector_for_each(place, &table->topology)
		last_node = MAX(last_node, place->node);
	SCOPED(buffer_deinit) struct buffer section = { 0 };
	buffer_put_u32(&section, last_node + 1);
	for (int32_t node = 0; node <= last_node; node++) {
		SCOPED(buffer_deinit) struct buffer cpus = { 0 };
		for (size_t cpu = 0; cpu < table->topology.count; cpu++)
			if (table->topology.items[cpu].node == node)
				buffer_printf(&cpus, "%s%zu", cpus.size ? "," : "", cpu);
		buffer_put_u32(&section, node);
		buffer_put_u64(&section, 0); // Its memory, total and free.
		buffer_put_u64(&section, 0);
		feature_put_string(&section, buffer_text(&cpus));
	}
	recording_set_feature(recording, FEATURE_NUMA_TOPOLOGY, section.bytes, section.size);
}

// False if no CPU has the cache of that level and number.
static bool put_cache(struct buffer *out, const struct count_table *table, int level,
		      int32_t number)
{
	SCOPED(buffer_deinit) struct buffer cpus = { 0 };
	for (size_t cpu = 0; cpu < table->topology.count; cpu++)
		if (table->topology.items[cpu].caches[level - 1] == number)
			buffer_printf(&cpus, "%s%zu", cpus.size ? "," : "", cpu);
	if (!cpus.size)
		return false;
	buffer_put_u32(out, level);
	for (int word = 0; word < CACHE_GEOMETRY_WORDS; word++)
		buffer_put_u32(out, 0);
	feature_put_string(out, ""); // Its type and its size.
	feature_put_string(out, "");
	feature_put_string(out, buffer_text(&cpus));
	return true;
}

static void describe_caches(struct recording *recording, const struct count_table *table)
{
	SCOPED(buffer_deinit) struct buffer caches = { 0 };
	uint32_t count = 0;
	for (int level = 1; level <= MAX_CACHE_LEVEL; level++)
		for (size_t cpu = 0; cpu < table->topology.count; cpu++)
			count += put_cache(&caches, table, level, (int32_t)cpu + 1);
	SCOPED(buffer_deinit) struct buffer section = { 0 };
	buffer_put_u32(&section, CACHE_SECTION_VERSION);
	buffer_put_u32(&section, count);
	buffer_put(&section, caches.bytes, caches.size);
	if (count)
		recording_set_feature(recording, FEATURE_CACHE, section.bytes, section.size);
}

void topology_write(struct recording *recording, const struct count_table *table)
{
	if (!table->topology.count)
		return;
	topology_write_places(recording, table);
	describe_nodes(recording, table);
	describe_caches(recording, table);
}

static void skip_strings(struct cursor *section)
{
	for (uint32_t count = cursor_u32(section); count && !section->failed; count--)
		feature_take_string(section);
}

// Older files end before the dies, or before the cores. Only dwell's go on to the clusters.
static void read_places(const struct recording *recording, struct count_table *table)
{
	struct cursor section = feature_cursor(recording, FEATURE_CPU_TOPOLOGY);
	uint32_t count = MIN(recording->host.cpus_available, MAX_COUNTED_CPUS);
	skip_strings(&section);
	skip_strings(&section);
	for (uint32_t cpu = 0; cpu < count && !section.failed; cpu++) {
		struct counted_cpu *place = count_table_cpu(table, cpu);
		place->core = (int32_t)cursor_u32(&section);
		place->socket = (int32_t)cursor_u32(&section);
	}
	skip_strings(&section);
	for (uint32_t cpu = 0; cpu < count && !section.failed; cpu++) {
		int32_t die = (int32_t)cursor_u32(&section);
		count_table_cpu(table, cpu)->die = MAX(die, 0);
	}
	skip_strings(&section);
	for (uint32_t cpu = 0; cpu < count && !section.failed; cpu++)
		count_table_cpu(table, cpu)->cluster = (int32_t)cursor_u32(&section);
	table->has_clusters = !section.failed;
}

static void read_nodes(const struct recording *recording, struct count_table *table)
{
	struct cursor section = feature_cursor(recording, FEATURE_NUMA_TOPOLOGY);
	size_t listed = 0;
	for (uint32_t count = cursor_u32(&section);
	     count && !section.failed && listed < MAX_COUNTED_CPUS; count--) {
		int32_t node = (int32_t)cursor_u32(&section);
		cursor_take(&section, 2, sizeof(uint64_t));
		SCOPED(vector_release) u32_vector cpus = { 0 };
		error_destroy(parse_number_list(feature_take_string(&section), &cpus));
		vector_for_each(cpu, &cpus)
			if (*cpu < table->topology.count)
				table->topology.items[*cpu].node = node;
		listed += cpus.count;
	}
}

static void read_caches(const struct recording *recording, struct count_table *table)
{
	struct cursor section = feature_cursor(recording, FEATURE_CACHE);
	uint32_t count = cursor_u32(&section) == CACHE_SECTION_VERSION ? cursor_u32(&section) : 0;
	size_t listed = 0;
	for (; count && !section.failed && listed < MAX_CACHE_LEVEL * MAX_COUNTED_CPUS; count--) {
		uint32_t level = cursor_u32(&section);
		cursor_take(&section, CACHE_GEOMETRY_WORDS, sizeof(uint32_t));
		bool holds_data = !text_equal(feature_take_string(&section), "Instruction");
		feature_take_string(&section);
		SCOPED(vector_release) u32_vector cpus = { 0 };
		error_destroy(parse_number_list(feature_take_string(&section), &cpus));
		vector_for_each(cpu, &cpus)
			if (holds_data && *cpu < table->topology.count)
				counted_cpu_set_cache(&table->topology.items[*cpu], level,
						      cpus.items[0]);
		listed += cpus.count;
	}
}

void topology_read(const struct recording *recording, struct count_table *table)
{
	read_places(recording, table);
	read_nodes(recording, table);
	read_caches(recording, table);
}
