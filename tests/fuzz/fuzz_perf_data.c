// A recording, through the reader and the decoders of its records and sections.
#include <sys/mman.h>

#include "format/file/reader.h"
#include "format/tracing/tracepoint.h"
#include "view/records/event_text.h"
#include "view/records/records.h"
#include "view/records/side_text.h"

// What is decoded can be encoded, and is then decoded again.
static struct error *copy_sample(const struct recording *recording, const struct record *record)
{
	struct sample_fields fields;
	struct error *err = sample_fields_decode(recording, record, &fields);
	if (err)
		return err;
	char text[COMM_SIZE];
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	tracepoint_list_fields(record->event->tracepoint_format, false, &names);
	for (size_t i = 0; i < MIN(names.count, 64); i++) {
		struct tracepoint_field field =
			tracepoint_find_field(record->event, names.items[i]);
		tracepoint_string(tracepoint_data(record, &fields), &field, text, sizeof text);
		free(tracepoint_value_name(record->event, field.name, 0, fields.period));
	}
	SCOPED(buffer_deinit) struct buffer bytes = { 0 };
	if (!sample_fields_encode(record->event, &fields, &bytes))
		return NULL;
	struct record copy = { .type = PERF_RECORD_SAMPLE,
			       .size = bytes.size - RECORD_HEADER_SIZE,
			       .body = bytes.bytes + RECORD_HEADER_SIZE,
			       .event = record->event };
	if (!event_is_wait(record->event) && sample_fields_decode(recording, &copy, &fields))
		abort();
	return NULL;
}

static struct error *spell_side_record(const struct record *record)
{
	struct side_record side;
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	struct error *err = side_record_decode(record, &side);
	if (!err)
		side_record_put_text(&text, record, &side);
	return err;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(fd_release) int fd = memfd_create("input", MFD_CLOEXEC);
	SCOPED(stdio_release) FILE *out = fopen("/dev/null", "we");
	SCOPED(memory_release) char *path = string_printf("/proc/self/fd/%d", fd);
	if (!out || write(fd, data, size) != (ssize_t)size)
		abort();
	SCOPED(source_release) struct source *source = NULL;
	SCOPED(error_release) struct error *err = reader_open(path, true, NULL, &source);
	if (err)
		return 0;
	for (struct record record;
	     !(err = source->next(source, &record)) && record.type != RECORD_END;)
		error_destroy(record.type == PERF_RECORD_SAMPLE ?
				      copy_sample(source->recording, &record) :
				      spell_side_record(&record));
	header_print(out, source->recording, true);
	event_list_print(out, source->recording,
			 &(struct event_list_settings){ .trace_fields = true });
	return 0;
}
