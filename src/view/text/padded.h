// Appends padded numbers and names, several times faster than printf.
#pragma once

#include "base/buffer.h"

// A positive width aligns to the right, and a negative one to the left, as in printf.
void put_decimal(struct buffer *out, uint64_t value, int width);
void put_signed(struct buffer *out, int64_t value, int width);
void put_zero_padded(struct buffer *out, uint64_t value, int width);
void put_hex(struct buffer *out, uint64_t value, int width);
void put_name(struct buffer *out, const char *name, int width); // Made printable.
