#include <inttypes.h>

#include "base/text.h"
#include "format/file/features.h"
#include "format/tracing/tracing_data.h"

enum {
	MAX_SECTION_SIZE = 256 << 20,
	FIRST_SIMPLEPERF_FEATURE = 128,
	LAST_SIMPLEPERF_FEATURE = 135
};

const char *feature_name(enum feature_id id)
{
	static const char *const names[FEATURE_COUNT] = {
		"RESERVED",
		"TRACING_DATA",
		"BUILD_ID",
		"HOSTNAME",
		"OSRELEASE",
		"VERSION",
		"ARCH",
		"NRCPUS",
		"CPUDESC",
		"CPUID",
		"TOTAL_MEM",
		"CMDLINE",
		"EVENT_DESC",
		"CPU_TOPOLOGY",
		"NUMA_TOPOLOGY",
		"BRANCH_STACK",
		"PMU_MAPPINGS",
		"GROUP_DESC",
		"AUXTRACE",
		"STAT",
		"CACHE",
		"SAMPLE_TIME",
		"MEM_TOPOLOGY",
		"CLOCKID",
		"DIR_FORMAT",
		"BPF_PROG_INFO",
		"BPF_BTF",
		"COMPRESSED",
		"CPU_PMU_CAPS",
		"CLOCK_DATA",
		"HYBRID_TOPOLOGY",
		"PMU_CAPS",
		"CPU_DOMAIN_INFO",
		"E_MACHINE",
		"CLN_SIZE",
	};
	return names[id];
}

struct cursor feature_cursor(const struct recording *recording, enum feature_id id)
{
	const struct feature_section *section = &recording->features[id];
	struct cursor cursor = cursor_make(section->bytes, section->size, recording->layout.swap);
	cursor.failed = !section->bytes;
	return cursor;
}

const char *feature_take_string(struct cursor *section)
{
	struct cursor padded = cursor_split(section, cursor_u32(section));
	if (!padded.left)
		return "";
	const char *string = cursor_string(&padded);
	section->failed |= padded.failed;
	return string;
}

bool build_id_record_decode(struct recording *recording, uint16_t misc, struct cursor body)
{
	int32_t pid = (int32_t)cursor_u32(&body);
	struct build_id id = { 0 };
	cursor_read(&body, id.bytes, BUILD_ID_MAX);
	uint8_t size = cursor_u8(&body);
	cursor_take(&body, 3, 1);
	const char *path = cursor_string(&body);
	if (body.failed)
		return false;
	id.size = misc & MISC_BUILD_ID_SIZE ? MIN(size, BUILD_ID_MAX) : BUILD_ID_MAX;
	memset(id.bytes + id.size, 0, BUILD_ID_MAX - id.size);
	recording_add_build_id(recording, path, &id, pid, misc & PERF_RECORD_MISC_CPUMODE_MASK);
	return true;
}

static void decode_build_ids(struct recording *recording, struct cursor *section)
{
	while (section->left && !section->failed) {
		cursor_u32(section);
		uint16_t misc = cursor_u16(section);
		struct cursor body =
			cursor_split(section, (uint64_t)cursor_u16(section) - RECORD_HEADER_SIZE);
		section->failed |= !build_id_record_decode(recording, misc, body);
	}
}

static void decode_string(struct cursor *section, char **field)
{
	const char *string = feature_take_string(section);
	if (section->failed || (*field && text_equal(*field, string)))
		return;
	free(*field);
	*field = string_copy(string);
}

static void decode_command_line(struct cursor *section, string_vector *words)
{
	string_vector_deinit(words);
	for (uint32_t left = cursor_u32(section); left; left--) {
		const char *word = feature_take_string(section);
		if (section->failed)
			return;
		vector_push(words, string_copy(word));
	}
}

// The attributes repeat those of the header, and come in the same order.
static void decode_event_names(struct recording *recording, struct cursor *section)
{
	uint32_t count = cursor_u32(section);
	uint32_t attr_size = cursor_u32(section);
	for (uint32_t i = 0; i < count && i < recording->events.count; i++) {
		cursor_take(section, attr_size, 1);
		uint32_t id_count = cursor_u32(section);
		const char *name = feature_take_string(section);
		struct word_array ids = cursor_words(section, id_count);
		if (section->failed)
			return;
		struct event_desc *event = recording->events.items[i];
		if (*name)
			event_desc_rename(event, name);
		for (size_t j = 0; j < ids.count; j++)
			if (!recording_find_event(recording, word_at(&ids, j)))
				recording_add_id(recording, event, word_at(&ids, j));
	}
}

static void decode_groups(struct recording *recording, struct cursor *section)
{
	vector_for_each(event, &recording->events) {
		(*event)->leader = (*event)->index;
		(*event)->group_size = 0;
	}
	uint64_t first_free = 0;
	for (uint32_t left = cursor_u32(section); left; left--) {
		const char *name = feature_take_string(section);
		uint32_t first = cursor_u32(section);
		uint32_t size = cursor_u32(section);
		section->failed |= first < first_free || size == 0 ||
				   (uint64_t)first + size > recording->events.count;
		if (section->failed)
			return;
		first_free = (uint64_t)first + size;
		struct event_desc **members = recording->events.items + first;
		for (uint32_t i = 0; i < size; i++)
			members[i]->leader = first;
		members[0]->group_size = size;
		free(members[0]->group_name);
		members[0]->group_name =
			text_equal(name, ANONYMOUS_GROUP) ? NULL : string_copy(name);
	}
}

static void decode_clock(struct cursor *section, struct clock_reference *out)
{
	cursor_u32(section); // The section's version.
	struct clock_reference reference = { .clock_id = cursor_u32(section) };
	reference.wall_ns = cursor_u64(section);
	reference.stamp_ns = cursor_u64(section);
	if (!section->failed)
		*out = reference;
}

static void decode_section(struct recording *recording, enum feature_id id, struct cursor *section)
{
	struct host_desc *host = &recording->host;
	switch (id) {
	case FEATURE_TRACING_DATA:
		section->failed |= !tracing_data_decode(recording, section->next, section->left);
		break;
	case FEATURE_BUILD_ID:
		decode_build_ids(recording, section);
		break;
	case FEATURE_HOSTNAME:
		decode_string(section, &host->hostname);
		break;
	case FEATURE_OSRELEASE:
		decode_string(section, &host->os_release);
		break;
	case FEATURE_VERSION:
		decode_string(section, &host->tool_version);
		break;
	case FEATURE_ARCH:
		decode_string(section, &host->arch_name);
		if (host->arch_name)
			host->arch = arch_from_name(host->arch_name);
		break;
	case FEATURE_NRCPUS:
		host->cpus_available = cursor_u32(section);
		host->cpus_online = cursor_u32(section);
		break;
	case FEATURE_CPUDESC:
		decode_string(section, &host->cpu_desc);
		break;
	case FEATURE_CPUID:
		decode_string(section, &host->cpu_id);
		break;
	case FEATURE_TOTAL_MEM:
		host->memory_kb = cursor_u64(section);
		break;
	case FEATURE_CMDLINE:
		decode_command_line(section, &host->command_line);
		break;
	case FEATURE_EVENT_DESC:
		decode_event_names(recording, section);
		break;
	case FEATURE_GROUP_DESC:
		decode_groups(recording, section);
		break;
	case FEATURE_SAMPLE_TIME:
		recording->first_sample_ns = cursor_u64(section);
		recording->last_sample_ns = cursor_u64(section);
		break;
	case FEATURE_AUXTRACE:
		recording->has_hardware_trace = true;
		break;
	case FEATURE_CLOCK_DATA:
		decode_clock(section, &recording->clock);
		break;
	default:
		break;
	}
}

void feature_decode(struct recording *recording, uint64_t id, struct cursor section,
		    const char *path, struct notes *notes)
{
	// An empty section says nothing, unless it is a mere flag. One also ends a pipe's features.
	if (!section.left && id != FEATURE_BRANCH_STACK && id != FEATURE_STAT)
		return;
	if (id >= FIRST_SIMPLEPERF_FEATURE && id <= LAST_SIMPLEPERF_FEATURE)
		return;
	if (id == 0 || id >= FEATURE_COUNT) {
		notes_add(notes, "%s: header sections of unknown kinds are skipped", path);
		return;
	}
	if (section.left > MAX_SECTION_SIZE) {
		notes_add(notes, "%s: the %s section is past the limit of %d MB, and is skipped",
			  path, feature_name(id), MAX_SECTION_SIZE >> 20);
		return;
	}
	struct cursor rest = section;
	decode_section(recording, id, &rest);
	if (rest.failed)
		notes_add(notes, "%s: the %s section is damaged %zu bytes in; its rest is skipped",
			  path, feature_name(id), section.left - rest.left);
	else
		recording_set_feature(recording, id, section.next, section.left);
}
