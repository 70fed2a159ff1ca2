#include "format/file/extras.h"

#include "format/file/features.h"

// Today's perf warns of a HEADER_EVENT_TYPE record that is shorter than the original one.
enum { MIN_CARRIER_SIZE = 80 };

static const char signature[6] = "dwell";

bool extras_open(struct recording *recording, const struct record *carrier, const char *path,
		 struct notes *notes, struct cursor *extras)
{
	*extras = record_cursor(carrier);
	const void *start = cursor_take(extras, 1, sizeof signature);
	uint16_t version = cursor_u16(extras);
	if (extras->failed || !start || memcmp(start, signature, sizeof signature) != 0)
		return false;
	if (version == 0 || version > EXTRAS_VERSION) {
		notes_add(
			notes,
			"%s is from a newer dwell, and is read as plain perf.data; upgrade to get its health, names and wakers",
			path);
		return false;
	}
	recording->dwell_version = version;
	return true;
}

// Figures that a later version adds follow these, and those that an earlier one lacks read as 0.
static void decode_health(struct cursor body, struct capture_health *health)
{
	uint64_t method = cursor_uleb(&body);
	health->method = method <= CAPTURE_UNPRIVILEGED ? method : CAPTURE_UNKNOWN;
	health->gaps = (uint32_t)cursor_uleb(&body);
	health->complete = cursor_uleb(&body);
	health->lost_samples = cursor_uleb(&body);
	health->lost_side_records = cursor_uleb(&body);
	health->throttled_ns = cursor_uleb(&body);
	health->held_ns = cursor_uleb(&body);
	health->paused_ns = cursor_uleb(&body);
	health->thinned_samples = cursor_uleb(&body);
	health->cpu_counted_ns = cursor_uleb(&body);
	health->duration_ns = cursor_uleb(&body);
	health->has_spans = cursor_uleb(&body);
	health->cpu_struck_ns = cursor_uleb(&body);
	health->cost.recorder_ns = cursor_uleb(&body);
	health->cost.hooks_ns = cursor_uleb(&body);
	health->cost.stacks_ns = cursor_uleb(&body);
	health->cost.interrupts_ns = cursor_uleb(&body);
	health->cost.limit_ppm = cursor_uleb(&body);
	health->cost.lowest_rate_hz = cursor_uleb(&body);
	health->cost.highest_threshold_ns = cursor_uleb(&body);
}

void extras_encode_health(const struct capture_health *health, struct buffer *extras)
{
	const uint64_t figures[] = {
		health->method,
		health->gaps,
		health->complete,
		health->lost_samples,
		health->lost_side_records,
		health->throttled_ns,
		health->held_ns,
		health->paused_ns,
		health->thinned_samples,
		health->cpu_counted_ns,
		health->duration_ns,
		health->has_spans,
		health->cpu_struck_ns,
		health->cost.recorder_ns,
		health->cost.hooks_ns,
		health->cost.stacks_ns,
		health->cost.interrupts_ns,
		health->cost.limit_ppm,
		health->cost.lowest_rate_hz,
		health->cost.highest_threshold_ns,
	};
	size_t start = record_begin(extras, EXTRA_HEALTH, 0);
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		buffer_put_uleb(extras, figures[i]);
	record_end(extras, start);
}

static bool decode_event(struct recording *recording, struct cursor body)
{
	uint32_t index = cursor_u32(&body);
	const char *name = cursor_string(&body);
	const char *system = cursor_string(&body);
	const char *format = cursor_string(&body);
	if (body.failed || index >= recording->events.count)
		return false;
	struct event_desc *event = recording->events.items[index];
	event_desc_rename(event, name);
	if (*format && !event->tracepoint_format) {
		event->tracepoint_system = string_copy(system);
		event->tracepoint_format = string_copy(format);
	}
	return true;
}

static void encode_event(const struct event_desc *event, struct buffer *extras)
{
	size_t start = record_begin(extras, EXTRA_EVENT, 0);
	buffer_put_u32(extras, event->index);
	buffer_put_string(extras, event->name);
	buffer_put_string(extras, event->tracepoint_system ? event->tracepoint_system : "");
	buffer_put_string(extras, event->tracepoint_format ? event->tracepoint_format : "");
	if (extras->size - start <= MAX_EXTRA_SIZE)
		record_end(extras, start);
	else
		extras->size = start;
}

bool extras_apply(struct recording *recording, const struct record *extra)
{
	if (extra->type == EXTRA_HEALTH)
		decode_health(record_cursor(extra), &recording->health.capture);
	return extra->type != EXTRA_EVENT || decode_event(recording, record_cursor(extra));
}

void extras_encode_description(const struct recording *recording, struct buffer *extras)
{
	for (enum feature_id id = FEATURE_HOSTNAME; id <= FEATURE_CMDLINE; id++)
		feature_encode_record(recording, id, extras);
	feature_encode_record(recording, FEATURE_GROUP_DESC, extras);
	feature_encode_record(recording, FEATURE_CLOCK_DATA, extras);
	vector_for_each(event, &recording->events)
		encode_event(*event, extras);
}

static size_t size_of_record_at(const struct buffer *records, size_t offset)
{
	struct perf_event_header header;
	memcpy(&header, records->bytes + offset, sizeof header);
	return header.size;
}

void extras_encode_carriers(const struct buffer *extras, struct buffer *out)
{
	for (size_t first = 0, end = 0; first < extras->size; first = end) {
		do
			end += size_of_record_at(extras, end);
		while (end < extras->size &&
		       end - first + size_of_record_at(extras, end) <= MAX_EXTRA_SIZE);
		size_t start = record_begin(out, RECORD_HEADER_EVENT_TYPE, 0);
		buffer_put(out, signature, sizeof signature);
		buffer_put_u16(out, EXTRAS_VERSION);
		buffer_put(out, extras->bytes + first, end - first);
		if (out->size - start < MIN_CARRIER_SIZE) {
			size_t padding = record_begin(out, EXTRA_PADDING, 0);
			buffer_align(out, start, MIN_CARRIER_SIZE);
			record_end(out, padding);
		}
		record_end(out, start);
	}
}
