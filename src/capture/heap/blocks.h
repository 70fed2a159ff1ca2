// The sampled blocks that each process holds, by address. It numbers them, and passes on their
// heap-alloc samples and their releases.
//
// A block belongs to the process that asked for it. The child of a fork starts with none, so memory
// that the two share is counted once.
#pragma once

#include "capture/stages/outbox.h"

struct heap_process {
	struct id_map threads; // A set.
	struct id_map blocks; // By address: struct heap_block.
	VECTOR(struct heap_range) ranges; // Sorted, and apart.
};

// Set `next` and `outbox.recording` in a zeroed one.
struct heap_blocks {
	struct stage *next;
	struct outbox outbox;
	struct id_map processes;
	uint64_t last_number;
};

void heap_blocks_deinit(struct heap_blocks *blocks);

// Call it for every item, before any of the rest. It keeps the time, and ends a process's blocks at
// its exec or exit.
void heap_blocks_follow(struct heap_blocks *blocks, const struct stage_item *item);

struct new_block {
	uint64_t address, size;
	uint64_t bytes; // That the sample stands for.
	bool is_mapping; // It can be given back in parts.
};

// `sample` has the thread and the stack. Whatever was at that address is released.
void heap_blocks_add(struct heap_blocks *blocks, struct stage_item *sample, struct new_block block);
// These two do nothing where no block was sampled.
void heap_blocks_free(struct heap_blocks *blocks, int32_t pid, uint64_t address);
void heap_blocks_unmap(struct heap_blocks *blocks, int32_t pid, uint64_t start, uint64_t size);
