// The one way to read untrusted bytes. After one overrun every read gives NULL or 0: decode a whole
// record, then test `failed` once.
#pragma once

#include "base/memory.h"

struct cursor {
	const uint8_t *next;
	size_t left;
	bool swap; // The bytes are in the other byte order.
	bool failed;
};

static inline struct cursor cursor_make(const void *bytes, size_t size, bool swap)
{
	return (struct cursor){ .next = bytes, .left = size, .swap = swap };
}

// Steps over `count` items of `size` bytes, and returns the first. It need not be aligned.
static inline const void *cursor_take(struct cursor *c, uint64_t count, size_t size)
{
	size_t bytes; // count comes from the file, so the product may wrap.
	c->failed |= __builtin_mul_overflow(count, size, &bytes) || bytes > c->left;
	if (c->failed || !c->next)
		return NULL;
	c->next += bytes;
	c->left -= bytes;
	return c->next - bytes;
}

// Steps over `size` bytes, and returns a cursor for them alone.
static inline struct cursor cursor_split(struct cursor *c, uint64_t size)
{
	const uint8_t *bytes = cursor_take(c, size, 1);
	return (struct cursor){
		.next = bytes, .left = bytes ? size : 0, .swap = c->swap, .failed = c->failed
	};
}

// Copies `size` bytes, or zeroes on an overrun.
static inline void cursor_read(struct cursor *c, void *out, size_t size)
{
	const void *bytes = cursor_take(c, 1, size);
	if (bytes)
		memcpy(out, bytes, size);
	else
		memset(out, 0, size);
}

static inline uint8_t cursor_u8(struct cursor *c)
{
	uint8_t value;
	cursor_read(c, &value, sizeof value);
	return value;
}

static inline uint16_t cursor_u16(struct cursor *c)
{
	uint16_t value;
	cursor_read(c, &value, sizeof value);
	return c->swap ? __builtin_bswap16(value) : value;
}

static inline uint32_t cursor_u32(struct cursor *c)
{
	uint32_t value;
	cursor_read(c, &value, sizeof value);
	return c->swap ? __builtin_bswap32(value) : value;
}

static inline uint64_t cursor_u64(struct cursor *c)
{
	uint64_t value;
	cursor_read(c, &value, sizeof value);
	return c->swap ? __builtin_bswap64(value) : value;
}

static inline uint64_t cursor_uleb(struct cursor *c)
{
	uint64_t value = 0;
	uint8_t byte;
	unsigned shift = 0;
	do {
		byte = cursor_u8(c);
		c->failed |= shift >= 70;
		value |= shift < 64 ? (uint64_t)(byte & 0x7f) << shift : 0;
		shift += 7;
	} while (byte & 0x80);
	return value;
}

static inline int64_t cursor_sleb(struct cursor *c)
{
	size_t before = c->left;
	uint64_t value = cursor_uleb(c);
	size_t bits = 7 * (before - c->left);
	if (bits && bits < 64 && value >> (bits - 1))
		value |= UINT64_MAX << bits;
	return (int64_t)value;
}

// A string that ends in NUL within the bytes; "" on an overrun.
static inline const char *cursor_string(struct cursor *c)
{
	size_t length = c->left ? strnlen((const char *)c->next, c->left) : 0;
	const char *string = cursor_take(c, length + 1, 1);
	return string ? string : "";
}

// A checked run of 64-bit words, left where it lies.
struct word_array {
	const uint8_t *bytes;
	size_t count;
	bool swap;
};

static inline struct word_array cursor_words(struct cursor *c, uint64_t count)
{
	const uint8_t *bytes = cursor_take(c, count, sizeof(uint64_t));
	return (struct word_array){ bytes, bytes ? count : 0, c->swap };
}

static inline uint64_t word_at(const struct word_array *words, size_t index)
{
	uint64_t value;
	memcpy(&value, words->bytes + index * sizeof value, sizeof value);
	return words->swap ? __builtin_bswap64(value) : value;
}
