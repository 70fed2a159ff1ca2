#include "format/tracing/tracing_data.h"

#include "base/cursor.h"
#include "format/tracing/tracepoint.h"

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

enum {
	MAX_FORMAT_SIZE = 1 << 16,
	MAX_COPIED_FORMATS = 32 << 20,
	MAX_SYSTEM_NAME = 256,
	PAGE_BYTES = 4096
};

static const char magic[10] = "\027\010\104tracing";

struct format_text {
	const char *system, *text;
	size_t size;
	char *name;
};

struct format_table {
	VECTOR(struct format_text) formats;
	struct id_map position_by_id;
};

static void format_table_deinit(struct format_table *table)
{
	vector_for_each(format, &table->formats)
		free(format->name);
	vector_deinit(&table->formats);
	id_map_deinit(&table->position_by_id);
}

static void take_formats(struct cursor *data, const char *system, struct format_table *table)
{
	for (uint32_t left = cursor_u32(data); left && !data->failed; left--) {
		uint64_t size = cursor_u64(data);
		const char *text = cursor_take(data, size, 1);
		data->failed |= size > MAX_FORMAT_SIZE;
		if (data->failed)
			return;
		SCOPED(memory_release) char *head = string_copy_n(text, MIN(size, 512));
		struct format_text format = { system, text, size };
		uint64_t id;
		if (!tracepoint_identify(head, &format.name, &id))
			continue;
		id_map_put(&table->position_by_id, id)->number = table->formats.count;
		vector_push(&table->formats, format);
	}
}

static void give_format(struct event_desc *event, const struct format_text *format)
{
	free(event->tracepoint_system);
	free(event->tracepoint_format);
	event->tracepoint_system = string_copy_n(format->system, MAX_SYSTEM_NAME);
	event->tracepoint_format = string_copy_n(format->text, format->size);
	if (!event->name_is_made_up)
		return;
	SCOPED(memory_release)
	char *name = string_printf("%s:%s", event->tracepoint_system, format->name);
	event_desc_rename(event, name);
}

// Many events may name one format, and each gets a copy.
static bool give_formats(struct recording *recording, const struct format_table *table)
{
	size_t copied = 0;
	vector_for_each(each, &recording->events) {
		struct event_desc *event = *each;
		const struct id_entry *entry =
			id_map_find(&table->position_by_id, event->attr.config);
		if (!entry || !table->formats.items || event->attr.type != PERF_TYPE_TRACEPOINT)
			continue;
		const struct format_text *format = &table->formats.items[entry->number];
		if ((copied += format->size) > MAX_COPIED_FORMATS)
			return false;
		give_format(event, format);
	}
	return true;
}

bool tracing_data_decode(struct recording *recording, const void *bytes, size_t size)
{
	struct cursor data = cursor_make(bytes, size, false);
	const void *start = cursor_take(&data, 1, sizeof magic);
	if (!start || memcmp(start, magic, sizeof magic) != 0)
		return false;
	cursor_string(&data); // The version.
	data.swap = (cursor_u8(&data) != 0) != HOST_IS_BIG_ENDIAN;
	recording->tracing.long_size = cursor_u8(&data);
	cursor_u32(&data); // The page size.
	for (int i = 0; i < 2; i++) { // The layouts of ftrace's own ring.
		cursor_string(&data);
		cursor_split(&data, cursor_u64(&data));
	}
	SCOPED(format_table_deinit) struct format_table table = { 0 };
	take_formats(&data, "ftrace", &table);
	for (uint32_t left = cursor_u32(&data); left && !data.failed; left--)
		take_formats(&data, cursor_string(&data), &table);
	cursor_split(&data, cursor_u32(&data)); // Kernel symbols, which perf no longer stores.
	struct cursor printk = cursor_split(&data, cursor_u32(&data));
	if (printk.left) {
		free(recording->tracing.printk_formats);
		recording->tracing.printk_formats =
			string_copy_n((const char *)printk.next, printk.left);
	}
	return give_formats(recording, &table) && !data.failed;
}

static void put_sized_text(struct buffer *out, const char *text)
{
	buffer_put_u64(out, strlen(text));
	buffer_put_text(out, text);
}

static void put_preamble(struct buffer *out, const struct recording *recording)
{
	uint8_t long_size = recording->tracing.long_size ? recording->tracing.long_size : 8;
	buffer_put(out, magic, sizeof magic);
	buffer_put_string(out, "0.6");
	buffer_put_u8(out, HOST_IS_BIG_ENDIAN);
	buffer_put_u8(out, long_size);
	buffer_put_u32(out, PAGE_BYTES);
	// No sample comes from ftrace's own ring, but perf takes the size of a long from its
	// layout.
	SCOPED(memory_release)
	char *page = string_printf("\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
				   "\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n"
				   "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
				   "\tfield: char data;\toffset:%u;\tsize:%u;\tsigned:1;\n",
				   long_size, 8 + long_size, PAGE_BYTES - 8 - long_size);
	buffer_put_string(out, "header_page");
	put_sized_text(out, page);
	buffer_put_string(out, "header_event");
	put_sized_text(out, "\n");
	buffer_put_u32(out, 0);
}

bool tracing_data_encode(const struct recording *recording, struct buffer *out)
{
	// Readers take a system that is named again, so each format is a system of its own.
	SCOPED(buffer_deinit) struct buffer systems = { 0 };
	SCOPED(id_map_deinit) struct id_map written = { 0 };
	vector_for_each(each, &recording->events) {
		const struct event_desc *event = *each;
		if (!event->tracepoint_format || id_map_find(&written, event->attr.config))
			continue;
		id_map_put(&written, event->attr.config);
		buffer_put_string(&systems,
				  event->tracepoint_system ? event->tracepoint_system : "");
		buffer_put_u32(&systems, 1);
		put_sized_text(&systems, event->tracepoint_format);
	}
	if (!written.count)
		return false;
	const char *printk = recording->tracing.printk_formats;
	put_preamble(out, recording);
	buffer_put_u32(out, (uint32_t)written.count);
	buffer_put(out, systems.bytes, systems.size);
	buffer_put_u32(out, 0); // Kernel symbols.
	buffer_put_u32(out, printk ? (uint32_t)strlen(printk) : 0);
	buffer_put_text(out, printk ? printk : "");
	buffer_put_u64(out, 0); // Names of threads.
	return true;
}
