#include "runtime/hotspot/blob.h"

#include "runtime/hotspot/method.h"

enum { FREE_SEGMENT = 0xff, MAX_HOPS = 1024, MAX_FRAME_WORDS = 1 << 20 };

static const struct code_heap *heap_at(const struct vm *vm, uint64_t address)
{
	for (const struct code_heap *heap = vm->heaps; heap < vm->heaps + vm->heap_count; heap++)
		if (address >= heap->low && address < heap->high)
			return heap;
	return NULL;
}

bool code_cache_holds(const struct vm *vm, uint64_t address)
{
	return heap_at(vm, address);
}

// 0 if there is none.
static uint64_t find_start(struct vm *vm, uint64_t address)
{
	const struct code_heap *heap = heap_at(vm, address);
	if (!heap)
		return 0;
	uint64_t segment = (address - heap->low) >> heap->log2_segment_size;
	for (unsigned hops = 0; hops < MAX_HOPS; hops++) {
		uint8_t back;
		if (!target_read(&vm->process->memory, heap->segment_map + segment, &back, 1) ||
		    back == FREE_SEGMENT || back > segment)
			break;
		if (!back)
			return heap->low + (segment << heap->log2_segment_size) +
			       vm->layout.sizeof_block;
		segment -= back;
	}
	return 0;
}

// Tells a blob from others that have had its address; 0 if it is free.
static uint64_t read_identity(struct vm *vm, uint64_t start, bool is_nmethod)
{
	struct target_memory *memory = &vm->process->memory;
	const struct vm_layout *layout = &vm->layout;
	if (!target_u8(memory, start - layout->sizeof_block + layout->block_used))
		return 0;
	uint64_t identity = hash_mix(target_u64(memory, start + layout->blob_name),
				     target_u32(memory, start + layout->blob_size));
	if (is_nmethod)
		identity =
			hash_mix(identity, target_u32(memory, start + layout->nmethod_compile_id));
	return identity | 1;
}

bool blob_is_current(struct vm *vm, struct blob *blob)
{
	struct target_memory *memory = &vm->process->memory;
	if (!blob->is_freed && blob->epoch != memory->epoch) {
		blob->epoch = memory->epoch;
		blob->is_freed = read_identity(vm, blob->start, blob->kind == BLOB_NMETHOD) !=
					 blob->identity &&
				 memory->failure != LANGUAGE_GONE;
	}
	return !blob->is_freed;
}

static enum blob_kind kind_of(const char *name)
{
	static const struct {
		const char *name;
		enum blob_kind kind;
	} kinds[] = {
		{ "nmethod", BLOB_NMETHOD },
		{ "native nmethod", BLOB_NMETHOD },
		{ "Interpreter", BLOB_INTERPRETER },
		{ "vtable chunks", BLOB_TRAMPOLINE },
		{ "I2C/C2I adapters", BLOB_TRAMPOLINE },
		{ "MethodHandles adapters", BLOB_TRAMPOLINE },
		{ "InlineCacheBuffer", BLOB_TRAMPOLINE },
	};
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (strcmp(name, kinds[i].name) == 0)
			return kinds[i].kind;
	return BLOB_STUB;
}

// The value of an int in a blob's header.
static int32_t read_int(struct vm *vm, const struct blob *blob, uint64_t field)
{
	return (int32_t)target_u32(&vm->process->memory, blob->start + field);
}

static uint64_t read_pointer(struct vm *vm, const struct blob *blob, uint64_t field)
{
	return field == VM_ABSENT ? 0 : target_u64(&vm->process->memory, blob->start + field);
}

// Up to JDK 22. Returns the end of the PcDescs.
static uint64_t read_tables_in_blob(struct vm *vm, struct blob *blob)
{
	const struct vm_layout *layout = &vm->layout;
	blob->deopt_handlers[0] = read_pointer(vm, blob, layout->nmethod_deopt_handler_begin);
	blob->deopt_handlers[1] = read_pointer(vm, blob, layout->nmethod_deopt_mh_handler_begin);
	blob->metadata = blob->start + read_int(vm, blob, layout->nmethod_metadata_offset);
	blob->scopes = read_pointer(vm, blob, layout->nmethod_scopes_data_begin);
	blob->pc_descs = blob->start + read_int(vm, blob, layout->nmethod_scopes_pcs_offset);
	return blob->start + read_int(vm, blob, layout->nmethod_dependencies_offset);
}

// From JDK 23, likewise.
static uint64_t read_tables_apart(struct vm *vm, struct blob *blob)
{
	const struct vm_layout *layout = &vm->layout;
	blob->deopt_handlers[0] =
		blob->start + read_int(vm, blob, layout->nmethod_deopt_handler_offset);
	if (layout->nmethod_deopt_mh_handler_offset != VM_ABSENT)
		blob->deopt_handlers[1] =
			blob->start + read_int(vm, blob, layout->nmethod_deopt_mh_handler_offset);
	if (layout->blob_mutable_data != VM_ABSENT)
		blob->metadata = read_pointer(vm, blob, layout->blob_mutable_data) +
				 read_int(vm, blob, layout->blob_relocation_size);
	else
		blob->metadata = blob->start + read_int(vm, blob, layout->blob_data_offset) +
				 (uint16_t)read_int(vm, blob, layout->nmethod_metadata_offset);
	uint64_t data = read_pointer(vm, blob, layout->nmethod_immutable_data);
	blob->pc_descs = data + read_int(vm, blob, layout->nmethod_scopes_pcs_offset);
	blob->scopes = data + read_int(vm, blob, layout->nmethod_scopes_data_offset);
	return blob->scopes;
}

static bool read_nmethod(struct vm *vm, struct blob *blob)
{
	const struct vm_layout *layout = &vm->layout;
	uint64_t end = layout->nmethod_immutable_data == VM_ABSENT ? read_tables_in_blob(vm, blob) :
								     read_tables_apart(vm, blob);
	blob->pc_desc_count =
		end > blob->pc_descs ? (end - blob->pc_descs) / layout->sizeof_pc_desc : 0;
	blob->stubs = blob->start + read_int(vm, blob, layout->nmethod_stub_offset);
	blob->original_pc_offset = read_int(vm, blob, layout->nmethod_orig_pc_offset);
	const struct java_method *method =
		java_method_at(vm, read_pointer(vm, blob, layout->nmethod_method));
	if (!method)
		return false;
	blob->function = method->function;
	blob->start_line = java_method_line(vm, method, 0);
	return true;
}

static bool read_blob(struct vm *vm, struct blob *blob)
{
	struct target_memory *memory = &vm->process->memory;
	const struct vm_layout *layout = &vm->layout;
	SCOPED(buffer_deinit) struct buffer name = { 0 };
	if (!target_c_string(memory, read_pointer(vm, blob, layout->blob_name), &name))
		return false;
	blob->kind = kind_of(buffer_text(&name));
	blob->has_return_barrier = strstr(buffer_text(&name), "(continuation");
	blob->identity = read_identity(vm, blob->start, blob->kind == BLOB_NMETHOD);
	blob->epoch = memory->epoch;
	blob->end = blob->start + (uint32_t)read_int(vm, blob, layout->blob_size);
	blob->code = layout->blob_code_begin != VM_ABSENT ?
			     read_pointer(vm, blob, layout->blob_code_begin) :
			     blob->start + read_int(vm, blob, layout->blob_code_offset);
	// An int until JDK 22, and 16 bits since. No prologue is longer.
	int16_t prologue = (int16_t)read_int(vm, blob, layout->blob_frame_complete);
	blob->frame_complete = blob->code + MAX(prologue, 0);
	int32_t words = read_int(vm, blob, layout->blob_frame_size);
	blob->frame_size = words >= 2 && words < MAX_FRAME_WORDS ? words * WORD : 0;
	if (!blob->identity || blob->code < blob->start || blob->code > blob->end)
		return false;
	if (blob->kind == BLOB_NMETHOD)
		return read_nmethod(vm, blob);
	blob->function = runtime_function(
		vm->process, (struct language_function){
				     .name = buffer_text(&name), .file = "", .is_library = true });
	return true;
}

// Once the process is gone, a new address can still lie in a blob that is known. Of those that have
// had the address, it is the one that was there last.
static struct blob *find_cached(struct vm *vm, uint64_t address)
{
	struct blob *found = NULL;
	id_map_for_each(entry, &vm->blobs) {
		struct blob *blob = entry->pointer;
		if (address >= blob->code && address < blob->end && !blob->is_freed &&
		    (!found || blob->epoch > found->epoch))
			found = blob;
	}
	return found;
}

struct blob *blob_at(struct vm *vm, uint64_t address)
{
	struct blob read = { .start = find_start(vm, address) };
	if (!read.start)
		return vm->process->memory.failure == LANGUAGE_GONE ? find_cached(vm, address) :
								      NULL;
	struct blob *blob = id_map_get(&vm->blobs, read.start);
	if (!blob || !blob_is_current(vm, blob)) {
		if (!read_blob(vm, &read))
			return NULL;
		blob = id_map_put(&vm->blobs, read.start)->pointer = vm_alloc(vm, sizeof *blob);
		*blob = read;
	}
	return address >= blob->code && address < blob->end ? blob : NULL;
}
