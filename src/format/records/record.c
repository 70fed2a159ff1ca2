#include "format/records/record.h"

const char *record_type_name(uint32_t type)
{
	static const char *const names[] = {
		[PERF_RECORD_MMAP] = "MMAP",
		[PERF_RECORD_LOST] = "LOST",
		[PERF_RECORD_COMM] = "COMM",
		[PERF_RECORD_EXIT] = "EXIT",
		[PERF_RECORD_THROTTLE] = "THROTTLE",
		[PERF_RECORD_UNTHROTTLE] = "UNTHROTTLE",
		[PERF_RECORD_FORK] = "FORK",
		[PERF_RECORD_READ] = "READ",
		[PERF_RECORD_SAMPLE] = "SAMPLE",
		[PERF_RECORD_MMAP2] = "MMAP2",
		[PERF_RECORD_AUX] = "AUX",
		[PERF_RECORD_ITRACE_START] = "ITRACE_START",
		[PERF_RECORD_LOST_SAMPLES] = "LOST_SAMPLES",
		[PERF_RECORD_SWITCH] = "SWITCH",
		[PERF_RECORD_SWITCH_CPU_WIDE] = "SWITCH_CPU_WIDE",
		[PERF_RECORD_NAMESPACES] = "NAMESPACES",
		[PERF_RECORD_KSYMBOL] = "KSYMBOL",
		[PERF_RECORD_BPF_EVENT] = "BPF_EVENT",
		[PERF_RECORD_CGROUP] = "CGROUP",
		[PERF_RECORD_TEXT_POKE] = "TEXT_POKE",
		[PERF_RECORD_AUX_OUTPUT_HW_ID] = "AUX_OUTPUT_HW_ID",
		[RECORD_CALLCHAIN_DEFERRED] = "CALLCHAIN_DEFERRED",
		[RECORD_HEADER_ATTR] = "ATTR",
		[RECORD_HEADER_EVENT_TYPE] = "EVENT_TYPE",
		[RECORD_HEADER_TRACING_DATA] = "TRACING_DATA",
		[RECORD_HEADER_BUILD_ID] = "BUILD_ID",
		[RECORD_FINISHED_ROUND] = "FINISHED_ROUND",
		[RECORD_ID_INDEX] = "ID_INDEX",
		[RECORD_AUXTRACE_INFO] = "AUXTRACE_INFO",
		[RECORD_AUXTRACE] = "AUXTRACE",
		[RECORD_AUXTRACE_ERROR] = "AUXTRACE_ERROR",
		[RECORD_THREAD_MAP] = "THREAD_MAP",
		[RECORD_CPU_MAP] = "CPU_MAP",
		[RECORD_STAT_CONFIG] = "STAT_CONFIG",
		[RECORD_STAT] = "STAT",
		[RECORD_STAT_ROUND] = "STAT_ROUND",
		[RECORD_EVENT_UPDATE] = "EVENT_UPDATE",
		[RECORD_TIME_CONV] = "TIME_CONV",
		[RECORD_HEADER_FEATURE] = "FEATURE",
		[RECORD_COMPRESSED] = "COMPRESSED",
		[RECORD_FINISHED_INIT] = "FINISHED_INIT",
		[RECORD_COMPRESSED2] = "COMPRESSED2",
		[RECORD_BPF_METADATA] = "BPF_METADATA",
		[RECORD_SCHEDSTAT_CPU] = "SCHEDSTAT_CPU",
		[RECORD_SCHEDSTAT_DOMAIN] = "SCHEDSTAT_DOMAIN",
	};
	if (type == RECORD_COMMAND_LINE)
		return "COMMAND_LINE";
	if (type == RECORD_SPAN)
		return "SPAN";
	if (type == RECORD_HEAP_RELEASE)
		return "HEAP_RELEASE";
	if (type == RECORD_SYSCALL)
		return "SYSCALL";
	if (type == RECORD_SYMBOLS)
		return "SYMBOLS";
	if (type == RECORD_FUNCTION)
		return "FUNCTION";
	return type < ARRAY_SIZE(names) ? names[type] : NULL;
}

uint64_t record_trailer_size(const struct record *record)
{
	struct cursor body = record_cursor(record);
	if (record->type == RECORD_AUXTRACE)
		return cursor_u64(&body);
	return record->type == RECORD_HEADER_TRACING_DATA ? cursor_u32(&body) : 0;
}

// How many of these one-word fields an event has.
static size_t count_fields(const struct perf_event_attr *attr, uint64_t fields)
{
	size_t count = 0;
	for (uint64_t left = attr->sample_type & fields; left; left &= left - 1)
		count++;
	return count;
}

// The fields of a sample id from its time on, and from its id on.
#define FROM_ID (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define FROM_TIME (PERF_SAMPLE_TIME | FROM_ID)
// The fields of a sample before its time, and before its id.
#define BEFORE_TIME (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)
#define BEFORE_ID (BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)

size_t sample_id_size(const struct perf_event_attr *attr)
{
	return attr->sample_id_all ? 8 * count_fields(attr, PERF_SAMPLE_TID | FROM_TIME) : 0;
}

static bool word_from_start(const struct record *record, size_t index, uint64_t *out)
{
	struct cursor body = record_cursor(record);
	cursor_take(&body, index, 8);
	*out = cursor_u64(&body);
	return !body.failed;
}

// The last word is number 1. Gives 0 if the record is too short.
static uint64_t word_from_end(const struct record *record, size_t number)
{
	struct cursor body = record_cursor(record);
	cursor_take(&body, record->size - 8 * number, 1);
	return cursor_u64(&body);
}

// All events of a file keep their id in the same place, so the first one tells where.
static bool identify_sample(const struct recording *recording, struct record *record)
{
	const struct event_desc *event = recording->events.items[0];
	const struct perf_event_attr *attr = &event->attr;
	if (recording->events.count > 1 &&
	    attr->sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) {
		bool first = attr->sample_type & PERF_SAMPLE_IDENTIFIER;
		uint64_t id;
		if (!word_from_start(record, first ? 0 : count_fields(attr, BEFORE_ID), &id))
			return false;
		const struct event_desc *found = recording_find_event(recording, id);
		event = found || id ? found : event;
	}
	record->event = event;
	if (!event || !(event->attr.sample_type & PERF_SAMPLE_TIME))
		return true;
	return word_from_start(record, count_fields(&event->attr, BEFORE_TIME), &record->time_ns);
}

// Records that perf makes up itself have the id 0, and the first event's layout.
static void identify_side_record(const struct recording *recording, struct record *record)
{
	const struct event_desc *event = recording->events.items[0];
	const struct perf_event_attr *attr = &event->attr;
	if (recording->events.count > 1 && attr->sample_id_all &&
	    attr->sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) {
		bool last = attr->sample_type & PERF_SAMPLE_IDENTIFIER;
		uint64_t id = word_from_end(record, last ? 1 : count_fields(attr, FROM_ID));
		const struct event_desc *found = recording_find_event(recording, id);
		event = found ? found : event;
	}
	record->event = event;
	if (event->attr.sample_id_all && event->attr.sample_type & PERF_SAMPLE_TIME)
		record->time_ns = word_from_end(record, count_fields(&event->attr, FROM_TIME));
}

bool record_identify(const struct recording *recording, struct record *record)
{
	bool whole = true;
	record->event = NULL;
	record->time_ns = 0;
	if (record->type == RECORD_COMMAND_LINE)
		word_from_start(record, 0, &record->time_ns);
	else if (!recording->events.count || record->type > RECORD_CALLCHAIN_DEFERRED)
		return true;
	else if (record->type == PERF_RECORD_SAMPLE)
		whole = identify_sample(recording, record);
	else
		identify_side_record(recording, record);
	if (record->time_ns == UINT64_MAX) // perf's other way to say "none".
		record->time_ns = 0;
	return whole;
}

struct error *record_parse(const struct recording *recording, struct cursor *bytes,
			   struct record *out)
{
	*out = (struct record){ .swap = bytes->swap };
	out->type = cursor_u32(bytes);
	out->misc = cursor_u16(bytes);
	out->size = (size_t)cursor_u16(bytes) - RECORD_HEADER_SIZE;
	out->body = cursor_take(bytes, out->size, 1);
	if (bytes->failed)
		return error_create(0, "a record's size does not fit the bytes that hold it");
	if (!record_identify(recording, out))
		return error_create(0, "a sample is too short for its event");
	return NULL;
}

size_t record_begin(struct buffer *out, uint32_t type, uint16_t misc)
{
	struct perf_event_header header = { .type = type, .misc = misc };
	buffer_put(out, &header, sizeof header);
	return out->size - sizeof header;
}

bool record_end(struct buffer *out, size_t start)
{
	if ((out->size - start) % 8)
		buffer_align(out, start, 8);
	if (out->size - start > MAX_RECORD_SIZE) {
		out->size = start;
		return false;
	}
	uint16_t size = (uint16_t)(out->size - start);
	memcpy(out->bytes + start + offsetof(struct perf_event_header, size), &size, sizeof size);
	return true;
}
