// Bytes that are read once from front to back, and lie in chunks: a window of a mapped file, or a
// block that a pipe or a decompressor fills.
#pragma once

#include "base/mapped_file.h"
#include "format/chunk.h"

// Writes up to `room` bytes and returns how many; 0 if there are none for now.
typedef size_t byte_producer(void *context, uint8_t *out, size_t room);

// It must not move once it has been read from. A zeroed one is empty.
struct byte_stream {
	const uint8_t *next; // `ready` bytes lie here, in `chunk`.
	size_t ready;
	struct chunk *chunk;
	uint64_t offset; // Of `next`.

	const struct mapped_file *file;
	uint64_t end;
	size_t windows; // How many are held.

	byte_producer *produce;
	void *context;
	struct block *spare_blocks;
};

// The file must outlive the stream, and hold the range.
struct byte_stream byte_stream_of_file(const struct mapped_file *file, uint64_t start,
				       uint64_t end);
struct byte_stream byte_stream_of_producer(byte_producer *produce, void *context);
void byte_stream_deinit(struct byte_stream *stream);

bool byte_stream_refill(struct byte_stream *stream, size_t size); // For byte_stream_need alone.

// Tries to make `size` bytes ready. Earlier bytes may go, unless their chunk is held.
static inline bool byte_stream_need(struct byte_stream *stream, size_t size)
{
	return stream->ready >= size || byte_stream_refill(stream, size);
}

static inline void byte_stream_skip(struct byte_stream *stream, size_t size)
{
	stream->next += size;
	stream->ready -= size;
	stream->offset += size;
}
