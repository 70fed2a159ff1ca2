#include "view/script/trace_text.h"

#include <traceevent/event-parse.h>

#include "base/library.h"
#include "base/text.h"
#include "format/tracing/trace_guard.h"

struct traceevent {
	LIBRARY_FUNCTION(tep_alloc);
	LIBRARY_FUNCTION(tep_free);
	LIBRARY_FUNCTION(tep_set_loglevel);
	LIBRARY_FUNCTION(tep_set_long_size);
	LIBRARY_FUNCTION(tep_set_file_bigendian);
	LIBRARY_FUNCTION(tep_set_function_resolver);
	LIBRARY_FUNCTION(tep_register_print_string);
	LIBRARY_FUNCTION(tep_parse_event);
	LIBRARY_FUNCTION(tep_find_event);
	LIBRARY_FUNCTION(tep_data_type);
	LIBRARY_FUNCTION(tep_print_event);
	LIBRARY_FUNCTION(trace_seq_init);
	LIBRARY_FUNCTION(trace_seq_reset);
	LIBRARY_FUNCTION(trace_seq_terminate);
	LIBRARY_FUNCTION(trace_seq_destroy);
};

#define SYMBOL(function) LIBRARY_SYMBOL(struct traceevent, function)
static const struct library_symbol traceevent_symbols[] = {
	SYMBOL(tep_alloc),
	SYMBOL(tep_free),
	SYMBOL(tep_set_loglevel),
	SYMBOL(tep_set_long_size),
	SYMBOL(tep_set_file_bigendian),
	SYMBOL(tep_set_function_resolver),
	SYMBOL(tep_register_print_string),
	SYMBOL(tep_parse_event),
	SYMBOL(tep_find_event),
	SYMBOL(tep_data_type),
	SYMBOL(tep_print_event),
	SYMBOL(trace_seq_init),
	SYMBOL(trace_seq_reset),
	SYMBOL(trace_seq_terminate),
	SYMBOL(trace_seq_destroy),
	{ 0 },
};

struct trace_printer {
	struct traceevent lib;
	struct tep_handle *handle;
	struct trace_seq text;
	struct id_map guards; // By tracepoint, for those whose formats the library was offered.
	const struct sample *sample; // The one being printed.
	struct buffer function_name;
	uint8_t copy[TRACE_MAX_REACH]; // Of its data, and zeroes.
};

// For %ps in a format.
static char *name_function(void *context, unsigned long long *address, char **module)
{
	struct trace_printer *printer = context;
	struct frame frame = sample_locate(printer->sample, *address);
	const struct symbol *symbol = frame_symbol(&frame);
	if (!symbol || symbol->invented)
		return NULL;
	*address -= frame.offset - symbol->start;
	*module = NULL;
	printer->function_name.size = 0;
	buffer_put_text(&printer->function_name, symbol->name);
	return buffer_text(&printer->function_name);
}

// Each line is like: 0xffffffff87b4c1b8 : "CPU_ON"
static void register_strings(struct trace_printer *printer, const char *formats)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	buffer_put_text(&text, formats);
	struct lines lines = lines_make(&text);
	for (char *line; (line = lines_next(&lines));) {
		uint64_t address;
		if (text_take_hex(&line, &address) && text_starts_with(line, " : \"") &&
		    strlen(line) > 6)
			printer->lib.tep_register_print_string(printer->handle, line + 3, address);
	}
}

struct error *trace_printer_create(const struct recording *recording, struct trace_printer **out)
{
	SCOPED(memory_release) struct trace_printer *printer = NEW(struct trace_printer);
	struct traceevent *lib = &printer->lib;
	struct error *err =
		library_load("libtraceevent.so.1", "libtraceevent1", traceevent_symbols, lib);
	if (err)
		return err;
	printer->handle = lib->tep_alloc();
	if (!printer->handle)
		return error_create(0, "cannot start libtraceevent");
	bool big_endian = recording->layout.swap != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	lib->tep_set_loglevel(TEP_LOG_NONE);
	lib->tep_set_file_bigendian(printer->handle,
				    big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	lib->tep_set_long_size(printer->handle, recording->tracing.long_size == 4 ? 4 : 8);
	lib->tep_set_function_resolver(printer->handle, name_function, printer);
	lib->trace_seq_init(&printer->text);
	if (recording->tracing.printk_formats)
		register_strings(printer, recording->tracing.printk_formats);
	*out = TAKE(printer);
	return NULL;
}

void trace_printer_destroy(struct trace_printer *printer)
{
	if (!printer)
		return;
	printer->lib.trace_seq_destroy(&printer->text);
	printer->lib.tep_free(printer->handle);
	id_map_for_each(entry, &printer->guards) {
		trace_guard_deinit(entry->pointer);
		free(entry->pointer);
	}
	id_map_deinit(&printer->guards);
	buffer_deinit(&printer->function_name);
	free(printer);
}

// Without its print format, an event is shown as a list of its fields. The system's name is left
// out, as the library has unchecked ways with one of them.
static const struct trace_guard *offer_format(struct trace_printer *printer,
					      const struct event_desc *event)
{
	struct id_entry *entry = id_map_put(&printer->guards, event->attr.config);
	if (entry->pointer)
		return entry->pointer;
	struct trace_guard *guard = entry->pointer = NEW(struct trace_guard);
	trace_guard_init(guard, event->tracepoint_format, event->attr.config);
	if (guard->safe_size)
		printer->lib.tep_parse_event(printer->handle, event->tracepoint_format,
					     guard->safe_size, "");
	return guard;
}

void trace_printer_put(struct trace_printer *printer, struct buffer *out,
		       const struct sample *sample)
{
	const struct traceevent *lib = &printer->lib;
	const struct sample_fields *fields = sample->fields;
	const struct trace_guard *guard = offer_format(printer, sample->event);
	size_t size = fields->raw_size;
	if (!size)
		return;
	if (!trace_guard_admits(guard, tracepoint_data(sample->record, fields))) {
		buffer_put_text(out, "[unreadable]");
		return;
	}
	if (!lib->tep_find_event(printer->handle, (int)sample->event->attr.config))
		return;
	memcpy(printer->copy, fields->raw, size);
	struct tep_record record = { .data = printer->copy, .size = (int)size, .cpu = fields->cpu };
	printer->sample = sample;
	lib->trace_seq_reset(&printer->text);
	if (lib->tep_data_type(printer->handle, &record) == (int)sample->event->attr.config)
		lib->tep_print_event(printer->handle, &printer->text, &record, "%s",
				     TEP_PRINT_INFO);
	lib->trace_seq_terminate(&printer->text);
	memset(printer->copy, 0, size);
	if (printer->text.state == TRACE_SEQ__GOOD)
		text_put_printable(out, printer->text.buffer);
}
