#include "runtime/runtime.h"

#include "base/text.h"
#include "binary/elf/elf_symbols.h"

enum { MAX_LANGUAGE_FRAMES = 3000 }; // A stack's and its waker's have to fit in one record.

static uint64_t find_in_section(const struct elf_file *file, uint32_t type, const char *name)
{
	SCOPED(arena_deinit) struct arena names = { 0 };
	struct symbol_section section = symbol_section_open(file, type);
	symbol_section_copy_names(&section, &names);
	GElf_Sym symbol;
	for (int i = 0; section.data && gelf_getsym(section.data, i, &symbol); i++)
		if (symbol.st_shndx != SHN_UNDEF &&
		    text_equal(symbol_section_name(&section, &symbol), name))
			return symbol.st_value;
	return 0;
}

uint64_t runtime_symbol(struct runtime_process *process, const char *name)
{
	uint64_t key = hash_mix(hash_bytes(name, strlen(name)), binary_id(process->binary));
	const struct id_entry *known = id_map_find(process->symbols, key);
	uint64_t elf_vaddr = known ? known->number : 0;
	const struct elf_file *file = known ? NULL : binary_image(process->binary);
	if (file) {
		elf_vaddr = find_in_section(file, SHT_DYNSYM, name);
		if (!elf_vaddr)
			elf_vaddr = find_in_section(file, SHT_SYMTAB, name);
		id_map_put(process->symbols, key)->number = elf_vaddr;
	}
	return elf_vaddr ? elf_vaddr + process->bias : 0;
}

bool runtime_read_file(struct runtime_process *process, uint64_t address, void *out, size_t size)
{
	const struct elf_file *file = binary_image(process->binary);
	struct unwind_bytes bytes = { 0 };
	if (file && address)
		bytes = elf_file_loaded_bytes(file, address - process->bias);
	struct cursor cursor = cursor_make(bytes.bytes, bytes.size, false);
	cursor_read(&cursor, out, size);
	return !cursor.failed;
}

uint32_t runtime_function(struct runtime_process *process, struct language_function function)
{
	function.language = process->runtime->language;
	function.file = function.file ? function.file : "";
	return function_table_intern(process->functions, &function);
}

// Keeps the frames in the order of their native frames.
static void insert(struct runtime_stack *stack, struct language_frame frame)
{
	u64_vector *frames = stack->frames;
	if (frames->count >= MAX_LANGUAGE_FRAMES || frame.native_index > MAX_USER_FRAMES) {
		runtime_stack_fail(stack, LANGUAGE_TOO_DEEP);
		return;
	}
	vector_reserve(frames, 1);
	size_t at = frames->count++;
	for (; at && language_frame_unpack(frames->items[at - 1]).native_index > frame.native_index;
	     at--)
		frames->items[at] = frames->items[at - 1];
	frames->items[at] = language_frame_pack(frame);
}

void runtime_stack_add(struct runtime_process *process, struct runtime_stack *stack,
		       size_t native_index, uint32_t function, uint32_t line)
{
	if (function == UNKNOWN_FUNCTION) {
		enum language_end failure = process->memory.failure;
		runtime_stack_fail(stack, failure ? failure : LANGUAGE_UNREADABLE);
		function =
			runtime_function(process, (struct language_function){ .name = "[unknown]",
									      .is_library = true });
		line = 0;
	}
	insert(stack, (struct language_frame){ native_index, false, function,
					       line <= MAX_LINE ? line : 0 });
}

void runtime_stack_hide(struct runtime_stack *stack, size_t native_index)
{
	struct language_frame last = { UINT32_MAX };
	if (stack->frames->count)
		last = language_frame_unpack(*vector_last(stack->frames));
	last.hides_native = true;
	if (last.native_index == native_index)
		*vector_last(stack->frames) = language_frame_pack(last);
	else
		insert(stack, (struct language_frame){ native_index, true });
}

void runtime_stack_fail(struct runtime_stack *stack, enum language_end why)
{
	if (stack->end == LANGUAGE_WHOLE || stack->end == LANGUAGE_NONE)
		stack->end = why;
}

size_t runtime_stack_find(const struct runtime_stack *stack, size_t first, uint64_t stack_address)
{
	const struct native_frames *native = &stack->native;
	for (size_t i = first; i + 1 < native->count; i++)
		if (stack_address >= native->stack_pointers[i] &&
		    stack_address < native->stack_pointers[i + 1])
			return i;
	return native->count;
}
