#include "view/export/sample_json.h"

#include <inttypes.h>
#include <time.h>

#include "base/text.h"
#include "view/text/json.h"

enum { LAYOUT_VERSION = 1, MAX_STRING_FIELD = 4096 };

struct json_field {
	struct tracepoint_field place;
	enum { FIELD_UNSIGNED, FIELD_SIGNED, FIELD_ADDRESS, FIELD_TEXT, FIELD_OTHER } kind;
};

static void put_if_known(struct buffer *out, const char *key, const char *text)
{
	if (text)
		json_string(out, key, text);
}

static void put_headers(struct buffer *out, const struct recording *recording)
{
	const struct host_desc *host = &recording->host;
	const struct file_layout *layout = &recording->layout;
	char captured[32] = "";
	struct tm parts;
	if (gmtime_r(&(time_t){ layout->modified_s ?: time(NULL) }, &parts))
		strftime(captured, sizeof captured, "%FT%TZ", &parts);
	json_open(out, "headers", '{');
	json_u64(out, "header-version", LAYOUT_VERSION);
	json_string(out, "captured-on", captured);
	json_u64(out, "data-offset", layout->data_offset);
	json_u64(out, "data-size", layout->data_size);
	json_u64(out, "feat-offset", layout->data_offset + layout->data_size);
	put_if_known(out, "hostname", host->hostname);
	put_if_known(out, "os-release", host->os_release);
	put_if_known(out, "arch", host->arch_name);
	put_if_known(out, "cpu-desc", host->cpu_desc);
	put_if_known(out, "cpuid", host->cpu_id);
	json_u64(out, "nrcpus-online", host->cpus_online);
	json_u64(out, "nrcpus-avail", host->cpus_available);
	if (recording->clock.wall_ns) {
		json_u64(out, "clockid", recording->clock.clock_id);
		json_u64(out, "clock-time", recording->clock.stamp_ns);
		json_u64(out, "real-time", recording->clock.wall_ns);
	}
	put_if_known(out, "perf-version", host->tool_version);
	json_open(out, "cmdline", '[');
	vector_for_each(word, &host->command_line)
		json_string(out, NULL, *word);
	json_close(out, ']');
	json_close(out, '}');
}

static void put_frame(struct buffer *out, const struct frame *frame)
{
	char address[sizeof "0x0123456789abcdef"];
	snprintf(address, sizeof address, "0x%" PRIx64, frame->address);
	const struct symbol *symbol = frame_symbol(frame);
	json_open(out, NULL, '{');
	json_string(out, "ip", address);
	if (symbol && !symbol->invented)
		json_string(out, "symbol", binary_symbol_name(frame->binary, symbol));
	if (frame->binary)
		json_string(out, "dso", binary_name(frame->binary));
	json_close(out, '}');
}

// The format says whether a field is signed on the line that declares it.
static struct json_field describe_field(const struct event_desc *event, const char *name,
					const char *declaration)
{
	struct json_field field = { tracepoint_find_field(event, name), FIELD_UNSIGNED };
	SCOPED(memory_release) char *start = string_printf("field:%s;", declaration);
	const char *line = strstr(event->tracepoint_format, start);
	const char *sign = line ? strstr(line, "signed:") : NULL;
	if (strchr(declaration, '[') || field.place.is_dynamic)
		field.kind = strstr(declaration, "char") && !strstr(declaration, "unsigned") &&
					     !strchr(declaration, '*') ?
				     FIELD_TEXT :
				     FIELD_OTHER;
	else if (strchr(declaration, '*'))
		field.kind = FIELD_ADDRESS;
	else if (sign && text_starts_with(sign, "signed:1"))
		field.kind = FIELD_SIGNED;
	return field;
}

static const json_field_vector *fields_of(struct sample_json *json, const struct event_desc *event)
{
	while (json->fields.count <= event->index)
		vector_push(&json->fields, (json_field_vector){ 0 });
	json_field_vector *fields = &json->fields.items[event->index];
	if (fields->count || !event->tracepoint_format)
		return fields;
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	SCOPED(string_vector_deinit) string_vector declarations = { 0 };
	tracepoint_list_fields(event->tracepoint_format, false, &names);
	tracepoint_list_fields(event->tracepoint_format, true, &declarations);
	for (size_t i = 0; i < MIN(names.count, declarations.count); i++)
		vector_push(fields, describe_field(event, names.items[i], declarations.items[i]));
	return fields;
}

// Its value is a string whatever its type, as in perf.
static void put_field(struct buffer *out, struct cursor data, const struct json_field *field)
{
	char text[MAX_STRING_FIELD];
	uint64_t number = field->kind < FIELD_TEXT ? tracepoint_number(data, &field->place) : 0;
	unsigned spare_bits = field->place.size % sizeof number ?
				      64 - 8 * (field->place.size % sizeof number) :
				      0;
	if (field->kind == FIELD_TEXT)
		tracepoint_string(data, &field->place, text, sizeof text);
	else if (field->kind == FIELD_SIGNED)
		snprintf(text, sizeof text, "%" PRId64,
			 (int64_t)(number << spare_bits) >> spare_bits);
	else
		snprintf(text, sizeof text,
			 field->kind == FIELD_ADDRESS ? "0x%" PRIx64 : "%" PRIu64, number);
	if (field->kind != FIELD_OTHER)
		json_string(out, field->place.name, text);
}

// A tracepoint may have a field of the same name. Where a key comes twice, readers take the later.
static void put_sample(struct sample_json *json, const struct sample *sample)
{
	struct buffer *out = &json->text;
	json_open(out, NULL, '{');
	json_string(out, "event", sample->event->name);
	json_u64(out, "period", sample->period);
	json_u64(out, "timestamp", sample->fields->time_ns);
	json_i64(out, "pid", sample->task.pid);
	json_i64(out, "tid", sample->task.tid);
	if (sample->event->attr.sample_type & PERF_SAMPLE_CPU)
		json_i64(out, "cpu", sample->fields->cpu);
	json_string(out, "comm", sample->task.comm);
	json_open(out, "callchain", '[');
	if (!sample->stack.depth)
		put_frame(out, &sample->leaf);
	for (size_t i = 0; i < sample->stack.depth; i++)
		put_frame(out, &sample->stack.frames[i]);
	json_close(out, ']');
	if (sample->stack.depth && sample->stack.end != STACK_WHOLE)
		json_bool(out, "truncated", true);
	const json_field_vector *fields = fields_of(json, sample->event);
	vector_for_each(field, fields)
		if (sample->fields->raw_size)
			put_field(out, tracepoint_data(sample->record, sample->fields), field);
	json_close(out, '}');
}

static void flush(struct sample_json *json)
{
	fwrite(json->text.bytes, 1, json->text.size, json->out);
	json->text.size = 0;
	json->sink.done = ferror(json->out); // Whoever closes the file reports it.
}

static struct error *take_sample(struct sink *sink, const struct sample *sample)
{
	struct sample_json *json = CONTAINER_OF(sink, struct sample_json, sink);
	if (!filter_in_range(json->filter, sample) || !filter_matches(json->filter, sample))
		return NULL;
	buffer_put_text(&json->text, json->samples++ ? ",\n" : "\n");
	put_sample(json, sample);
	flush(json);
	return NULL;
}

void sample_json_init(struct sample_json *json, FILE *out, const struct recording *recording,
		      const struct filter *filter)
{
	*json = (struct sample_json){ { .wants_stacks = true, .sample = take_sample },
				      out,
				      filter };
	json_open(&json->text, NULL, '{');
	json_u64(&json->text, "linux-perf-json-version", LAYOUT_VERSION);
	put_headers(&json->text, recording);
	json_open(&json->text, "samples", '[');
	flush(json);
}

void sample_json_finish(struct sample_json *json)
{
	fputs("\n]}\n", json->out);
	buffer_deinit(&json->text);
	vector_for_each(fields, &json->fields)
		vector_deinit(fields);
	vector_deinit(&json->fields);
}
