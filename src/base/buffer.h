// Growable bytes: what a cursor reads, a buffer writes, in this machine's byte order. It also
// builds strings. A zeroed buffer is empty.
#pragma once

#include "base/containers/vector.h"

struct buffer {
	uint8_t *bytes;
	size_t size, capacity;
};

void buffer_deinit(struct buffer *buffer); // Usable as a guard.

// Appends `size` bytes for the caller to fill, valid until the buffer grows again.
static inline void *buffer_extend(struct buffer *buffer, size_t size)
{
	if (buffer->size + size >= buffer->capacity)
		buffer->bytes =
			vector_grow(buffer->bytes, &buffer->capacity, buffer->size + size + 1, 1);
	buffer->size += size;
	return buffer->bytes + buffer->size - size;
}

static inline void buffer_put(struct buffer *buffer, const void *bytes, size_t size)
{
	if (size)
		memcpy(buffer_extend(buffer, size), bytes, size);
}

static inline void buffer_put_u8(struct buffer *buffer, uint8_t value)
{
	buffer_put(buffer, &value, sizeof value);
}

static inline void buffer_put_u16(struct buffer *buffer, uint16_t value)
{
	buffer_put(buffer, &value, sizeof value);
}

static inline void buffer_put_u32(struct buffer *buffer, uint32_t value)
{
	buffer_put(buffer, &value, sizeof value);
}

static inline void buffer_put_u64(struct buffer *buffer, uint64_t value)
{
	buffer_put(buffer, &value, sizeof value);
}

void buffer_put_uleb(struct buffer *buffer, uint64_t value);
void buffer_put_string(struct buffer *buffer, const char *string); // With its NUL.
void buffer_put_text(struct buffer *buffer, const char *text); // Without it.
void buffer_printf(struct buffer *buffer, const char *fmt, ...) PRINTF_LIKE(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *fmt, va_list args) PRINTF_LIKE(2, 0);
// Appends zeroes until the bytes since `start` are a multiple of `alignment`.
void buffer_align(struct buffer *buffer, size_t start, size_t alignment);
// The contents as a C string, valid until the buffer changes.
char *buffer_text(struct buffer *buffer);
