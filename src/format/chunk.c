#include "format/chunk.h"

static void free_chunk(struct chunk *chunk)
{
	free(chunk);
}

struct chunk *chunk_create(size_t size, uint8_t **bytes)
{
	struct chunk *chunk = memory_resize(NULL, 1, sizeof *chunk + size);
	*chunk = (struct chunk){ 1, free_chunk };
	*bytes = (uint8_t *)(chunk + 1);
	return chunk;
}
