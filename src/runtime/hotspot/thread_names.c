#include "runtime/hotspot/thread_names.h"

#include "base/text.h"
#include "base/units.h"

enum { KERNEL_NAME_LENGTH = 15, MAX_THREADS = 4096, FIRST_VERSION_WITH_HANDLE = 16 };

static uint64_t either_symbol(struct runtime_process *process, const char *name, const char *old)
{
	uint64_t address = runtime_symbol(process, name);
	return address ? address : runtime_symbol(process, old);
}

void heap_symbols_find(struct runtime_process *process, struct heap_symbols *out)
{
	*out = (struct heap_symbols){
		.name_offset = runtime_symbol(process, "_ZN16java_lang_Thread12_name_offsetE"),
		.value_offset = either_symbol(process, "_ZN16java_lang_String13_value_offsetE",
					      "_ZN16java_lang_String12value_offsetE"),
		.coder_offset = either_symbol(process, "_ZN16java_lang_String13_coder_offsetE",
					      "_ZN16java_lang_String12coder_offsetE"),
		.compressed_oops = runtime_symbol(process, "UseCompressedOops"),
		.compressed_classes = runtime_symbol(process, "UseCompressedClassPointers"),
		.compact_headers = runtime_symbol(process, "UseCompactObjectHeaders"),
	};
}

static struct java_thread read_thread(struct vm *vm, uint64_t address)
{
	struct target_memory *memory = &vm->process->memory;
	uint64_t base = target_u64(memory, address + vm->layout.thread_stack_base);
	uint64_t size = target_u64(memory, address + vm->layout.thread_stack_size);
	return (struct java_thread){ address, base - size, base };
}

static void list_threads(struct vm *vm)
{
	struct target_memory *memory = &vm->process->memory;
	const struct vm_layout *layout = &vm->layout;
	vm->threads_epoch = memory->epoch;
	vm->threads.count = 0;
	if (layout->thread_list_address == VM_ABSENT) {
		for (uint64_t thread = target_u64(memory, layout->first_thread_address);
		     thread && vm->threads.count < MAX_THREADS;
		     thread = target_u64(memory, thread + layout->thread_next))
			vector_push(&vm->threads, read_thread(vm, thread));
		return;
	}
	uint64_t list = target_u64(memory, layout->thread_list_address);
	uint64_t items = target_u64(memory, list + layout->thread_list_threads);
	uint32_t count = target_u32(memory, list + layout->thread_list_length);
	for (uint64_t i = 0; i < MIN(count, MAX_THREADS); i++)
		vector_push(&vm->threads, read_thread(vm, target_u64(memory, items + i * WORD)));
}

// By its stack, since a thread in a container knows itself by another id.
static struct java_thread *find_thread(struct vm *vm, uint64_t sp)
{
	vector_for_each(thread, &vm->threads)
		if (sp >= thread->stack_low && sp < thread->stack_high)
			return thread;
	return NULL;
}

// The object that a field refers to; 0 if there is none.
static uint64_t read_reference(struct vm *vm, uint64_t object, uint64_t offset_variable)
{
	struct target_memory *memory = &vm->process->memory;
	uint32_t offset = target_u32(memory, offset_variable);
	if (!object || !offset)
		return 0;
	if (!target_u8(memory, vm->heap_symbols.compressed_oops))
		return target_u64(memory, object + offset);
	uint64_t narrow = target_u32(memory, object + offset);
	unsigned shift = target_u32(memory, vm->layout.oop_shift_address) % 32;
	return narrow ? target_u64(memory, vm->layout.oop_base_address) + (narrow << shift) : 0;
}

static bool read_name(struct vm *vm, uint64_t thread, struct buffer *out)
{
	struct target_memory *memory = &vm->process->memory;
	const struct heap_symbols *symbols = &vm->heap_symbols;
	uint64_t object = target_u64(memory, thread + vm->layout.thread_object);
	if (vm->major_version >= FIRST_VERSION_WITH_HANDLE)
		object = target_u64(memory, object);
	uint64_t string = read_reference(vm, object, symbols->name_offset);
	uint64_t array = read_reference(vm, string, symbols->value_offset);
	if (!array)
		return false;
	// An array's length follows its header. The elements come next, or up to JDK 22 at a word.
	uint64_t length_at =
		symbols->compact_headers && target_u8(memory, symbols->compact_headers) ? 8 :
		target_u8(memory, symbols->compressed_classes)				? 12 :
											  16;
	uint64_t data_at = length_at == 16 && vm->major_version < 23 ? 24 : length_at + 4;
	unsigned width =
		target_u8(memory, string + target_u32(memory, symbols->coder_offset)) ? 2 : 1;
	return target_text(memory, array + data_at, target_u32(memory, array + length_at) / width,
			   width, out);
}

// A collection may move the objects while they are read, so the result must begin as the kernel's
// name does.
static bool begins_with_kernel_name(const struct vm *vm, const char *name)
{
	char path[64], comm[KERNEL_NAME_LENGTH];
	snprintf(path, sizeof path, "/proc/%d/comm", vm->process->memory.tid);
	SCOPED(stdio_release) FILE *file = fopen(path, "re");
	return file && fread(comm, sizeof comm, 1, file) == 1 &&
	       memcmp(comm, name, sizeof comm) == 0;
}

void java_thread_name(struct vm *vm, uint64_t sp, uint64_t time_ns, char name[COMM_SIZE])
{
	if (!vm->heap_symbols.name_offset)
		return;
	struct java_thread *thread = find_thread(vm, sp);
	if (thread && time_ns < thread->next_read_ns)
		return;
	bool is_stale =
		!thread || read_thread(vm, thread->address).stack_high != thread->stack_high;
	if (is_stale && vm->threads_epoch != vm->process->memory.epoch) {
		list_threads(vm);
		thread = find_thread(vm, sp);
	}
	if (!thread)
		return;
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	if (read_name(vm, thread->address, &text) && text.size > KERNEL_NAME_LENGTH &&
	    begins_with_kernel_name(vm, buffer_text(&text)))
		text_copy(name, COMM_SIZE, buffer_text(&text));
	else
		thread->next_read_ns = time_ns + NS_PER_S;
}
