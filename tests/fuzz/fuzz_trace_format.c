// A tracepoint's format, a NUL, and a sample's data, through the guard and libtraceevent.
#include "view/script/trace_text.h"

enum { TRACEPOINT_ID = 5 };

// The library leaks a little of each format that it gives up on.
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:libtraceevent.so\nleak:vasprintf";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(memory_release) char *format = string_copy_n((const char *)data, size);
	size_t used = MIN(strlen(format) + 1, size);
	SCOPED(buffer_deinit) struct buffer raw = { 0 };
	buffer_put_u16(&raw, TRACEPOINT_ID);
	buffer_put(&raw, data + used, size - used);

	struct event_desc event = { .attr.config = TRACEPOINT_ID, .tracepoint_format = format };
	struct sample_fields fields = { .raw = raw.bytes, .raw_size = raw.size };
	struct sample sample = { .event = &event,
				 .record = &(struct record){ 0 },
				 .fields = &fields };
	struct trace_printer *printer;
	if (trace_printer_create(&(struct recording){ 0 }, &printer))
		abort();
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	trace_printer_put(printer, &text, &sample);
	trace_printer_destroy(printer);
	return 0;
}
