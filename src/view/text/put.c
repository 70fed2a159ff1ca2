#include "view/text/put.h"

#include "base/text.h"

enum { MAX_DIGITS = 21 };

static void put_padded(struct buffer *out, const char *text, size_t length, int width, char filler)
{
	size_t total = MAX(length, (size_t)abs(width));
	char *column = buffer_extend(out, total);
	memset(column, filler, total);
	memcpy(width > 0 ? column + total - length : column, text, length);
}

// Fills from the end, and returns the first digit.
static inline char *spell(char *end, uint64_t value, unsigned base)
{
	do
		*--end = "0123456789abcdef"[value % base];
	while (value /= base);
	return end;
}

void put_decimal(struct buffer *out, uint64_t value, int width)
{
	char digits[MAX_DIGITS];
	const char *first = spell(digits + MAX_DIGITS, value, 10);
	put_padded(out, first, (size_t)(digits + MAX_DIGITS - first), width, ' ');
}

void put_signed(struct buffer *out, int64_t value, int width)
{
	char digits[MAX_DIGITS];
	char *first =
		spell(digits + MAX_DIGITS, value < 0 ? -(uint64_t)value : (uint64_t)value, 10);
	if (value < 0)
		*--first = '-';
	put_padded(out, first, (size_t)(digits + MAX_DIGITS - first), width, ' ');
}

void put_zero_padded(struct buffer *out, uint64_t value, int width)
{
	char digits[MAX_DIGITS];
	const char *first = spell(digits + MAX_DIGITS, value, 10);
	put_padded(out, first, (size_t)(digits + MAX_DIGITS - first), width, '0');
}

void put_hex(struct buffer *out, uint64_t value, int width)
{
	char digits[MAX_DIGITS];
	const char *first = spell(digits + MAX_DIGITS, value, 16);
	put_padded(out, first, (size_t)(digits + MAX_DIGITS - first), width, ' ');
}

void put_name(struct buffer *out, const char *name, int width)
{
	if (text_is_printable(name)) {
		put_padded(out, name, strlen(name), width, ' ');
		return;
	}
	SCOPED(buffer_deinit) struct buffer printable = { 0 };
	text_put_printable(&printable, name);
	put_padded(out, buffer_text(&printable), printable.size, width, ' ');
}

void put_repeated(struct buffer *out, char letter, size_t count)
{
	memset(buffer_extend(out, count), letter, count);
}

void put_printable_line(struct buffer *out, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	SCOPED(memory_release) char *line = string_vprintf(fmt, args);
	va_end(args);
	text_put_printable(out, line);
	buffer_put_u8(out, '\n');
}

int whole_characters(const char *text, size_t most)
{
	size_t kept = 0;
	while (text[kept]) {
		size_t next = kept + (utf8_length(text + kept) ?: 1);
		if (next > most)
			break;
		kept = next;
	}
	return (int)kept;
}
