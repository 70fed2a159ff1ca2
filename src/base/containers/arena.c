#include "base/containers/arena.h"

// Blocks double, so that a small arena stays small and a large one takes few allocations.
enum { FIRST_BLOCK = 1024, LARGEST_BLOCK = 256 * 1024 };

struct arena_block {
	struct arena_block *previous;
	size_t size;
	char bytes[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
	size = (MAX(size, 1) + 7) & ~(size_t)7;
	if (size > arena->left) {
		size_t usual = arena->blocks ? arena->blocks->size * 2 : FIRST_BLOCK;
		size_t room = MAX(size, MIN(usual, LARGEST_BLOCK));
		struct arena_block *block = memory_alloc(1, sizeof *block + room);
		block->previous = arena->blocks;
		block->size = room;
		*arena = (struct arena){ block, block->bytes, room };
	}
	arena->next += size;
	arena->left -= size;
	return arena->next - size;
}

char *arena_string(struct arena *arena, const char *text, size_t length)
{
	return memcpy(arena_alloc(arena, length + 1), text, length);
}

void arena_deinit(struct arena *arena)
{
	while (arena->blocks) {
		struct arena_block *block = arena->blocks;
		arena->blocks = block->previous;
		free(block);
	}
	*arena = (struct arena){ 0 };
}
