#include "format/records/function_record.h"

#include <inttypes.h>

enum { FLAG_LIBRARY = 1, LONGEST_STRING = 8192 };

struct error *function_record_decode(const struct record *record, uint32_t *number,
				     struct language_function *out)
{
	struct cursor body = record_cursor(record);
	*number = cursor_u32(&body);
	out->start_line = cursor_u32(&body);
	out->is_library = cursor_u8(&body) & FLAG_LIBRARY;
	out->language = cursor_string(&body);
	out->name = cursor_string(&body);
	out->file = cursor_string(&body);
	if (body.failed || !*number || *number >> FUNCTION_BITS)
		return error_create(0, "FUNCTION record at %#" PRIx64 " is damaged",
				    record->file_offset);
	return NULL;
}

void function_record_encode(uint32_t number, const struct language_function *function,
			    struct buffer *out)
{
	const char *const strings[] = { function->language, function->name, function->file };
	size_t start = record_begin(out, RECORD_FUNCTION, 0);
	buffer_put_u32(out, number);
	buffer_put_u32(out, function->start_line);
	buffer_put_u8(out, function->is_library ? FLAG_LIBRARY : 0);
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		buffer_put(out, strings[i], strnlen(strings[i], LONGEST_STRING));
		buffer_put_u8(out, 0);
	}
	record_end(out, start);
}
