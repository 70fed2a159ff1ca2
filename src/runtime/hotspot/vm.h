// One HotSpot VM, and what has been read from it. Private to this folder.
#pragma once

#include "base/containers/arena.h"
#include "runtime/hotspot/vm_structs.h"
#include "unwind/architecture.h"

enum { WORD = 8, MAX_CODE_HEAPS = 4 };

// One part of the code cache. Its segment map has a byte for each segment, which says how many
// segments to go back towards the start of the blob.
struct code_heap {
	uint64_t low, high, segment_map;
	uint32_t log2_segment_size;
};

// The addresses of the VM's variables that lead from a java.lang.Thread to its name. Its tables
// leave them out, so they come from libjvm.so's symbols, and are 0 if that is stripped.
struct heap_symbols {
	uint64_t name_offset, value_offset,
		coder_offset; // Of Thread.name, String.value and .coder.
	uint64_t compressed_oops, compressed_classes, compact_headers;
};

struct java_thread {
	uint64_t address, stack_low, stack_high;
	uint64_t next_read_ns;
};

struct vm {
	struct runtime_process *process;
	const struct architecture *arch;
	struct vm_layout layout;
	uint32_t major_version;
	uint64_t call_stub_return; // Where Java returns to the native code that called it.
	struct code_heap heaps[MAX_CODE_HEAPS];
	size_t heap_count;

	struct heap_symbols heap_symbols;
	VECTOR(struct java_thread) threads;
	uint64_t threads_epoch; // In which they were listed.

	// Caches by address. All that they point to lies in the arena.
	struct id_map methods, blobs, code_points;
	struct arena arena;
	size_t cached_bytes;
};

static inline void *vm_alloc(struct vm *vm, size_t size)
{
	vm->cached_bytes += size;
	return arena_alloc(&vm->arena, size);
}

// A number of a compressed stream, in the coding called UNSIGNED5. JDK 20 took the zero byte out of
// it.
static inline uint32_t vm_stream_u32(const struct vm *vm, struct cursor *stream)
{
	enum { MAX_BYTES = 5, FIRST_HIGH_BYTE = 192, BITS_PER_BYTE = 6 };
	uint32_t excluded = vm->major_version >= 20, sum = 0;
	for (unsigned i = 0; i < MAX_BYTES; i++) {
		uint32_t byte = cursor_u8(stream);
		sum += (byte - excluded) << BITS_PER_BYTE * i;
		if (byte < FIRST_HIGH_BYTE)
			break;
	}
	return sum;
}

// Reads the VM's version and its code heaps. False while it is starting.
bool vm_read_globals(struct vm *vm);
void vm_clear_caches(struct vm *vm);
