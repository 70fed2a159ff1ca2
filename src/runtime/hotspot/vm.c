#include "runtime/hotspot/vm.h"

enum { MAX_LOG2_SEGMENT_SIZE = 16 };

bool vm_read_globals(struct vm *vm)
{
	struct target_memory *memory = &vm->process->memory;
	const struct vm_layout *layout = &vm->layout;
	// The VM makes its code heaps first, so they are complete once there is a call stub.
	vm->call_stub_return = target_u64(memory, layout->call_stub_return_address);
	vm->major_version = target_u32(memory, layout->major_version_address);
	uint64_t array = target_u64(memory, layout->heaps_address);
	uint64_t items = target_u64(memory, array + layout->array_data);
	uint32_t count = target_u32(memory, array + layout->array_length);
	vm->heap_count = MIN(count, MAX_CODE_HEAPS);
	for (size_t i = 0; i < vm->heap_count; i++) {
		uint64_t heap = target_u64(memory, items + i * WORD);
		uint64_t space = heap + layout->heap_memory, map = heap + layout->heap_segment_map;
		vm->heaps[i] = (struct code_heap){
			.low = target_u64(memory, space + layout->space_low),
			.high = target_u64(memory, space + layout->space_high_boundary),
			.segment_map = target_u64(memory, map + layout->space_low),
			.log2_segment_size =
				target_u32(memory, heap + layout->heap_log2_segment_size) %
				MAX_LOG2_SEGMENT_SIZE,
		};
	}
	return vm->call_stub_return && vm->major_version && vm->heap_count;
}

void vm_clear_caches(struct vm *vm)
{
	id_map_deinit(&vm->methods);
	id_map_deinit(&vm->blobs);
	id_map_deinit(&vm->code_points);
	vector_deinit(&vm->threads);
	arena_deinit(&vm->arena);
	vm->cached_bytes = 0;
}
