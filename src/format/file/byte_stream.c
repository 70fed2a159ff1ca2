#include "format/file/byte_stream.h"

enum {
	// A multiple of the longest run of pages that the kernel maps at once. Giving pages back
	// interrupts every CPU that runs a worker, so it is done for several runs together.
	WINDOW_SIZE = 4 << 20,
	// While more than this many wait to be put in order, new ones give back their pages at once
	// and fault them in again later. That bounds memory at the price of some time.
	MAX_RESIDENT_WINDOWS = 6,
	BLOCK_SIZE = 512 << 10,
};

struct window {
	struct chunk chunk;
	struct byte_stream *stream;
	uint64_t start, end;
};

struct block {
	struct chunk chunk;
	struct byte_stream *stream;
	struct block *next_spare;
	size_t capacity;
	uint8_t bytes[];
};

struct byte_stream byte_stream_of_file(const struct mapped_file *file, uint64_t start, uint64_t end)
{
	return (struct byte_stream){ .file = file, .offset = start, .end = end };
}

struct byte_stream byte_stream_of_producer(byte_producer *produce, void *context)
{
	return (struct byte_stream){ .produce = produce, .context = context };
}

void byte_stream_deinit(struct byte_stream *stream)
{
	chunk_drop(TAKE(stream->chunk));
	while (stream->spare_blocks) {
		struct block *block = stream->spare_blocks;
		stream->spare_blocks = block->next_spare;
		free(block);
	}
}

static void evict_window(const struct window *window)
{
	uint64_t start = window->start / WINDOW_SIZE * WINDOW_SIZE;
	mapped_file_evict(window->stream->file, start, window->end - start);
}

static void recycle_window(struct chunk *chunk)
{
	struct window *window = CONTAINER_OF(chunk, struct window, chunk);
	evict_window(window);
	window->stream->windows--;
	free(window);
}

static bool open_window(struct byte_stream *stream, size_t size)
{
	if (size > stream->end - stream->offset)
		return false;
	if (stream->windows > MAX_RESIDENT_WINDOWS && stream->chunk->holders > 1)
		evict_window(CONTAINER_OF(stream->chunk, struct window, chunk));
	chunk_drop(stream->chunk);
	uint64_t end = (stream->offset + size + WINDOW_SIZE - 1) / WINDOW_SIZE * WINDOW_SIZE;
	struct window *window = NEW(struct window);
	*window = (struct window){ .chunk = { 1, recycle_window },
				   .stream = stream,
				   .start = stream->offset,
				   .end = MIN(end, stream->end) };
	stream->windows++;
	stream->chunk = &window->chunk;
	stream->next = stream->file->bytes + window->start;
	stream->ready = window->end - window->start;
	return true;
}

static void recycle_block(struct chunk *chunk)
{
	struct block *block = CONTAINER_OF(chunk, struct block, chunk);
	if (block->capacity != BLOCK_SIZE) {
		free(block);
		return;
	}
	block->next_spare = block->stream->spare_blocks;
	block->stream->spare_blocks = block;
}

// Moves the bytes that are ready to the start of another block. It is larger only if they fill
// much of one, so a size that a file merely claims allocates nothing.
static void change_block(struct byte_stream *stream)
{
	size_t capacity = MAX(BLOCK_SIZE, 2 * stream->ready);
	struct block *block = stream->spare_blocks;
	if (block && capacity == BLOCK_SIZE)
		stream->spare_blocks = block->next_spare;
	else
		block = memory_resize(NULL, 1, sizeof *block + capacity);
	*block = (struct block){ .chunk = { 1, recycle_block },
				 .stream = stream,
				 .capacity = capacity };
	if (stream->ready)
		memcpy(block->bytes, stream->next, stream->ready);
	chunk_drop(stream->chunk);
	stream->chunk = &block->chunk;
	stream->next = block->bytes;
}

static bool fill_block(struct byte_stream *stream, size_t size)
{
	if (!stream->chunk)
		change_block(stream);
	while (stream->ready < size) {
		struct block *block = CONTAINER_OF(stream->chunk, struct block, chunk);
		size_t used = (size_t)(stream->next - block->bytes) + stream->ready;
		if (used == block->capacity) {
			change_block(stream);
			continue;
		}
		size_t got = stream->produce(stream->context, block->bytes + used,
					     block->capacity - used);
		if (!got)
			return false;
		stream->ready += got;
	}
	return true;
}

bool byte_stream_refill(struct byte_stream *stream, size_t size)
{
	return stream->produce ? fill_block(stream, size) : open_window(stream, size);
}
