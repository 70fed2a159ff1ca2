// Appends the pieces of a view's text: numbers, and names that may hold any bytes.
#pragma once

#include "base/buffer.h"

// These are several times faster than printf. As there, a positive width aligns to the right, and a
// negative one to the left.
void put_decimal(struct buffer *out, uint64_t value, int width);
void put_signed(struct buffer *out, int64_t value, int width);
void put_zero_padded(struct buffer *out, uint64_t value, int width);
void put_hex(struct buffer *out, uint64_t value, int width);
void put_name(struct buffer *out, const char *name, int width); // Made printable.
void put_repeated(struct buffer *out, char letter, size_t count);

// Formats a line, makes all of it printable, and ends it.
void put_printable_line(struct buffer *out, const char *fmt, ...) PRINTF_LIKE(2, 3);

// The precision for "%.*s" that keeps at most `most` bytes of a text, and splits no character.
int whole_characters(const char *text, size_t most);
