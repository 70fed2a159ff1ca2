#include <limits.h>

#include "format/file/features.h"
#include "format/tracing/tracing_data.h"

void feature_put_string(struct buffer *out, const char *string)
{
	buffer_put_u32(out, (uint32_t)(strlen(string) + 8) / 8 * 8);
	size_t start = out->size;
	buffer_put_string(out, string);
	buffer_align(out, start, 8);
}

static bool put_known_string(struct buffer *out, const char *string)
{
	if (string)
		feature_put_string(out, string);
	return string;
}

void build_id_record_encode(const struct build_id_entry *entry, struct buffer *out)
{
	size_t start =
		record_begin(out, RECORD_HEADER_BUILD_ID, entry->cpumode | MISC_BUILD_ID_SIZE);
	const uint8_t tail[4] = { entry->id.size };
	buffer_put_u32(out, (uint32_t)entry->pid);
	buffer_put(out, entry->id.bytes, BUILD_ID_MAX);
	buffer_put(out, tail, sizeof tail);
	buffer_put(out, entry->path, strnlen(entry->path, PATH_MAX - 8));
	buffer_put_u8(out, 0);
	record_end(out, start);
}

static bool put_command_line(struct buffer *out, const string_vector *words)
{
	if (words->count)
		buffer_put_u32(out, (uint32_t)words->count);
	vector_for_each(word, words)
		feature_put_string(out, *word);
	return words->count;
}

static bool put_events(struct buffer *out, const struct recording *recording)
{
	buffer_put_u32(out, (uint32_t)recording->events.count);
	buffer_put_u32(out, sizeof(struct perf_event_attr));
	vector_for_each(each, &recording->events) {
		const struct event_desc *event = *each;
		buffer_put(out, &event->attr, sizeof event->attr);
		buffer_put_u32(out, (uint32_t)event->ids.count);
		feature_put_string(out, event->name);
		buffer_put(out, event->ids.items, event->ids.count * sizeof(uint64_t));
	}
	return true;
}

static bool put_groups(struct buffer *out, const struct recording *recording)
{
	uint32_t count = 0;
	vector_for_each(event, &recording->events)
		count += (*event)->group_size > 1;
	if (count)
		buffer_put_u32(out, count);
	vector_for_each(each, &recording->events) {
		const struct event_desc *event = *each;
		if (event->group_size <= 1)
			continue;
		feature_put_string(out, event->group_name ? event->group_name : ANONYMOUS_GROUP);
		buffer_put_u32(out, event->index);
		buffer_put_u32(out, event->group_size);
	}
	return count;
}

static bool put_cpu_counts(struct buffer *out, const struct host_desc *host)
{
	const uint32_t counts[] = { MAX(host->cpus_available, host->cpus_online),
				    host->cpus_online };
	buffer_put(out, counts, counts[0] ? sizeof counts : 0);
	return counts[0];
}

static bool put_sample_times(struct buffer *out, const struct recording *recording)
{
	const uint64_t times[] = { recording->first_sample_ns, recording->last_sample_ns };
	buffer_put(out, times, times[1] ? sizeof times : 0);
	return times[1];
}

static bool put_clock(struct buffer *out, const struct clock_reference *clock)
{
	if (!clock->wall_ns)
		return false;
	buffer_put_u32(out, 1); // The section's version.
	buffer_put_u32(out, clock->clock_id);
	buffer_put_u64(out, clock->wall_ns);
	buffer_put_u64(out, clock->stamp_ns);
	return true;
}

// perf's report shows branches in place of samples when it finds this.
static bool has_branches(const struct recording *recording)
{
	vector_for_each(event, &recording->events)
		if ((*event)->attr.sample_type & PERF_SAMPLE_BRANCH_STACK &&
		    !((*event)->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
			return true;
	return false;
}

static bool put_kept(struct buffer *out, const struct recording *recording, enum feature_id id)
{
	const struct feature_section *section = &recording->features[id];
	if (!section->bytes || recording->layout.swap)
		return false;
	buffer_put(out, section->bytes, section->size);
	return true;
}

bool feature_encode(const struct recording *recording, enum feature_id id, struct buffer *out)
{
	const struct host_desc *host = &recording->host;
	switch (id) {
	case FEATURE_TRACING_DATA:
		return put_kept(out, recording, id) || tracing_data_encode(recording, out);
	case FEATURE_BUILD_ID:
		vector_for_each(entry, &recording->build_ids)
			build_id_record_encode(entry, out);
		return recording->build_ids.count;
	case FEATURE_HOSTNAME:
		return put_known_string(out, host->hostname);
	case FEATURE_OSRELEASE:
		return put_known_string(out, host->os_release);
	case FEATURE_VERSION:
		return put_known_string(out, host->tool_version);
	case FEATURE_ARCH:
		return put_known_string(out, host->arch_name);
	case FEATURE_NRCPUS:
		return put_cpu_counts(out, host);
	case FEATURE_CPUDESC:
		return put_known_string(out, host->cpu_desc);
	case FEATURE_CPUID:
		return put_known_string(out, host->cpu_id);
	case FEATURE_TOTAL_MEM:
		if (host->memory_kb)
			buffer_put_u64(out, host->memory_kb);
		return host->memory_kb;
	case FEATURE_CMDLINE:
		return put_command_line(out, &host->command_line);
	case FEATURE_EVENT_DESC:
		return put_events(out, recording);
	case FEATURE_BRANCH_STACK:
		return has_branches(recording);
	case FEATURE_GROUP_DESC:
		return put_groups(out, recording);
	case FEATURE_SAMPLE_TIME:
		return put_sample_times(out, recording);
	case FEATURE_CLOCK_DATA:
		return put_clock(out, &recording->clock);
	case FEATURE_AUXTRACE:
	case FEATURE_DIR_FORMAT:
	case FEATURE_COMPRESSED:
		return false; // These describe the file that was read, not the recording.
	default:
		return put_kept(out, recording, id);
	}
}

void feature_encode_record(const struct recording *recording, enum feature_id id,
			   struct buffer *out)
{
	size_t start = record_begin(out, RECORD_HEADER_FEATURE, 0);
	buffer_put_u64(out, id);
	if (feature_encode(recording, id, out) && out->size - start <= MAX_EXTRA_SIZE)
		record_end(out, start);
	else
		out->size = start;
}
