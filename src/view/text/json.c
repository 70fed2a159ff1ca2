#include "view/text/json.h"

#include <math.h>

#include "base/text.h"
#include "view/text/put.h"

static void put_quoted(struct buffer *out, const char *text)
{
	buffer_put_u8(out, '"');
	while (*text) {
		size_t length = utf8_length(text);
		uint8_t byte = *text;
		if (!length)
			buffer_put_text(out, "\\ufffd");
		else if (byte == '"' || byte == '\\')
			buffer_printf(out, "\\%c", byte);
		else if (byte < ' ' || byte == '<' || byte == 0x7f)
			buffer_printf(out, "\\u%04x", byte);
		else
			buffer_put(out, text, length);
		text += MAX(length, 1);
	}
	buffer_put_u8(out, '"');
}

void json_key(struct buffer *out, const char *key)
{
	if (out->size && !strchr("{[:\n>", out->bytes[out->size - 1]))
		buffer_put_u8(out, ',');
	if (key) {
		put_quoted(out, key);
		buffer_put_u8(out, ':');
	}
}

void json_open(struct buffer *out, const char *key, char bracket)
{
	json_key(out, key);
	buffer_put_u8(out, bracket);
}

void json_close(struct buffer *out, char bracket)
{
	buffer_put_u8(out, bracket);
}

void json_string(struct buffer *out, const char *key, const char *value)
{
	json_key(out, key);
	if (value)
		put_quoted(out, value);
	else
		buffer_put_text(out, "null");
}

void json_u64(struct buffer *out, const char *key, uint64_t value)
{
	json_key(out, key);
	put_decimal(out, value, 0);
}

void json_i64(struct buffer *out, const char *key, int64_t value)
{
	json_key(out, key);
	put_signed(out, value, 0);
}

void json_double(struct buffer *out, const char *key, double value)
{
	json_key(out, key);
	if (isfinite(value))
		buffer_printf(out, "%.15g", value);
	else
		buffer_put_text(out, "null");
}

void json_bool(struct buffer *out, const char *key, bool value)
{
	json_key(out, key);
	buffer_put_text(out, value ? "true" : "false");
}
