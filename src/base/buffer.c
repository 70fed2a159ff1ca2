#include "base/buffer.h"

void buffer_deinit(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){ 0 };
}

void buffer_put_uleb(struct buffer *buffer, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		buffer_put_u8(buffer, (value & 0x7f) | 0x80);
	buffer_put_u8(buffer, value);
}

void buffer_put_string(struct buffer *buffer, const char *string)
{
	buffer_put(buffer, string, strlen(string) + 1);
}

void buffer_put_text(struct buffer *buffer, const char *text)
{
	buffer_put(buffer, text, strlen(text));
}

void buffer_vprintf(struct buffer *buffer, const char *fmt, va_list args)
{
	va_list again;
	va_copy(again, args);
	char *end = buffer_extend(buffer, 0);
	size_t room = buffer->capacity - buffer->size;
	int length = vsnprintf(end, room, fmt, args);
	if (length > 0) {
		end = buffer_extend(buffer, length);
		if ((size_t)length >= room)
			vsnprintf(end, (size_t)length + 1, fmt, again);
	}
	va_end(again);
}

void buffer_printf(struct buffer *buffer, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	buffer_vprintf(buffer, fmt, args);
	va_end(args);
}

void buffer_align(struct buffer *buffer, size_t start, size_t alignment)
{
	size_t padding = (alignment - (buffer->size - start) % alignment) % alignment;
	memset(buffer_extend(buffer, padding), 0, padding);
}

char *buffer_text(struct buffer *buffer)
{
	*(char *)buffer_extend(buffer, 0) = '\0';
	return (char *)buffer->bytes;
}
