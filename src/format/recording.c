#include "format/recording.h"

#include "base/text.h"
#include "format/file/attr.h"
#include "format/heap_names.h"

struct recording *recording_create(void)
{
	return NEW(struct recording);
}

static void event_desc_destroy(struct event_desc *event)
{
	free(event->name);
	vector_deinit(&event->ids);
	free(event->group_name);
	free(event->tracepoint_system);
	free(event->tracepoint_format);
	free(event);
}

static void host_desc_deinit(struct host_desc *host)
{
	free(host->arch_name);
	free(host->hostname);
	free(host->os_release);
	free(host->tool_version);
	free(host->cpu_desc);
	free(host->cpu_id);
	string_vector_deinit(&host->command_line);
}

void recording_destroy(struct recording *recording)
{
	if (!recording)
		return;
	vector_for_each(event, &recording->events)
		event_desc_destroy(*event);
	vector_deinit(&recording->events);
	id_map_deinit(&recording->events_by_id);
	host_desc_deinit(&recording->host);
	vector_for_each(entry, &recording->build_ids)
		free(entry->path);
	vector_deinit(&recording->build_ids);
	hash_index_deinit(&recording->build_id_index);
	free(recording->tracing.printk_formats);
	for (int id = 0; id < FEATURE_COUNT; id++)
		free(recording->features[id].bytes);
	health_deinit(&recording->health);
	free(recording);
}

static bool counts_cycles(const struct event_desc *event)
{
	uint32_t config = event->attr.config; // The upper half names a hybrid CPU's PMU.
	if (event->attr.type == PERF_TYPE_HARDWARE)
		return config == PERF_COUNT_HW_CPU_CYCLES || config == PERF_COUNT_HW_BUS_CYCLES ||
		       config == PERF_COUNT_HW_REF_CPU_CYCLES;
	return strstr(event->name, "/cycles") || strstr(event->name, "/cpu-cycles") ||
	       strstr(event->name, "/cpu_cycles");
}

// perf's format has no field for a role or a unit, so this is the one place that reads them off
// an event's name.
static void classify_event(struct event_desc *event)
{
	const struct perf_event_attr *attr = &event->attr;
	bool waits = text_starts_with(event->name, WAIT_EVENT_NAME);
	bool is_clock =
		attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						     attr->config == PERF_COUNT_SW_TASK_CLOCK);
	event->role = waits			       ? EVENT_WAITING :
		      is_clock || counts_cycles(event) ? EVENT_RUNNING :
							 EVENT_OTHER;
	bool is_heap =
		text_equal(event->name, HEAP_ALLOC_NAME) || text_equal(event->name, HEAP_LIVE_NAME);
	event->unit = waits || is_clock ? UNIT_NS : is_heap ? UNIT_BYTES : UNIT_COUNT;
}

// The PMU of the cores whose cycles an event counts; 0 for all cores, or for another event.
static uint32_t core_pmu(const struct event_desc *event)
{
	if (event->role != EVENT_RUNNING || event->unit != UNIT_COUNT)
		return 0;
	return event->attr.type == PERF_TYPE_HARDWARE ? event->attr.config >> 32 : event->attr.type;
}

bool events_are_complementary(const struct event_desc *a, const struct event_desc *b)
{
	return core_pmu(a) && core_pmu(b) && core_pmu(a) != core_pmu(b);
}

struct event_desc *recording_add_event(struct recording *recording,
				       const struct perf_event_attr *attr, const char *name)
{
	struct event_desc *event = NEW(struct event_desc);
	event->index = event->leader = (uint32_t)recording->events.count;
	event->attr = *attr;
	event->attr.size = sizeof event->attr;
	event->name = name ? string_copy(name) : attr_make_name(attr);
	event->name_is_made_up = !name;
	classify_event(event);
	vector_push(&recording->events, event);
	return event;
}

static char *copy_if_set(const char *string)
{
	return string ? string_copy(string) : NULL;
}

static void copy_event(struct recording *copy, const struct event_desc *from)
{
	struct event_desc *event = recording_add_event(copy, &from->attr, from->name);
	vector_for_each(id, &from->ids)
		recording_add_id(copy, event, *id);
	event->leader = from->leader;
	event->group_size = from->group_size;
	event->group_name = copy_if_set(from->group_name);
	event->tracepoint_system = copy_if_set(from->tracepoint_system);
	event->tracepoint_format = copy_if_set(from->tracepoint_format);
}

static struct host_desc copy_host(const struct host_desc *from)
{
	struct host_desc host = {
		.arch = from->arch,
		.arch_name = copy_if_set(from->arch_name),
		.hostname = copy_if_set(from->hostname),
		.os_release = copy_if_set(from->os_release),
		.tool_version = copy_if_set(from->tool_version),
		.cpu_desc = copy_if_set(from->cpu_desc),
		.cpu_id = copy_if_set(from->cpu_id),
		.cpus_online = from->cpus_online,
		.cpus_available = from->cpus_available,
		.memory_kb = from->memory_kb,
	};
	vector_for_each(word, &from->command_line)
		vector_push(&host.command_line, string_copy(*word));
	return host;
}

struct recording *recording_copy(const struct recording *recording)
{
	struct recording *copy = recording_create();
	vector_for_each(event, &recording->events)
		copy_event(copy, *event);
	copy->host = copy_host(&recording->host);
	copy->clock = recording->clock;
	copy->tracing.long_size = recording->tracing.long_size;
	copy->tracing.printk_formats = copy_if_set(recording->tracing.printk_formats);
	copy->layout.swap = recording->layout.swap;
	for (enum feature_id id = 1; id < FEATURE_COUNT; id++) {
		const struct feature_section *section = &recording->features[id];
		if (section->bytes)
			recording_set_feature(copy, id, section->bytes, section->size);
	}
	return copy;
}

void event_desc_rename(struct event_desc *event, const char *name)
{
	event->name_is_made_up = false;
	if (text_equal(event->name, name))
		return;
	free(event->name);
	event->name = string_copy(name);
	classify_event(event);
}

void recording_add_id(struct recording *recording, struct event_desc *event, uint64_t id)
{
	struct id_entry *entry = id_map_put(&recording->events_by_id, id);
	if (entry->pointer != event)
		vector_push(&event->ids, id);
	entry->pointer = event;
}

const struct event_desc *recording_find_event(const struct recording *recording, uint64_t id)
{
	return id_map_get(&recording->events_by_id, id);
}

void recording_add_build_id(struct recording *recording, const char *path,
			    const struct build_id *id, int32_t pid, uint8_t cpumode)
{
	uint64_t hash = hash_mix(hash_bytes(path, strlen(path)), (uint32_t)pid);
	hash = hash_mix(hash, hash_bytes(id->bytes, sizeof id->bytes));
	struct hash_probe probe = hash_probe_start(&recording->build_id_index, hash);
	for (uint32_t position; hash_probe_next(&probe, &position);) {
		struct build_id_entry *entry = &recording->build_ids.items[position];
		if (entry->pid == pid && build_id_equal(&entry->id, id) &&
		    text_equal(entry->path, path)) {
			entry->cpumode = cpumode;
			return;
		}
	}
	hash_index_add(&recording->build_id_index, hash, (uint32_t)recording->build_ids.count);
	vector_push(&recording->build_ids,
		    (struct build_id_entry){
			    .path = string_copy(path), .id = *id, .pid = pid, .cpumode = cpumode });
}

void recording_set_feature(struct recording *recording, enum feature_id id, const void *bytes,
			   size_t size)
{
	struct feature_section *section = &recording->features[id];
	free(section->bytes);
	section->bytes = size ? memory_copy(bytes, size) : memory_alloc(1, 1);
	section->size = size;
}

enum arch arch_from_name(const char *name)
{
	if (text_equal(name, "x86_64") || text_equal(name, "amd64"))
		return ARCH_X86_64;
	if (text_starts_with(name, "aarch64") || text_equal(name, "arm64"))
		return ARCH_ARM64;
	if (text_equal(name, "x86") || (name[0] == 'i' && text_ends_with(name, "86")))
		return ARCH_X86;
	if (text_starts_with(name, "arm"))
		return ARCH_ARM;
	return *name ? ARCH_OTHER : ARCH_UNKNOWN;
}
