#include "runtime/interpreter_loop.h"

#include "binary/elf/elf_file.h"

struct address_range interpreter_code_at(struct runtime_process *process, uint64_t address)
{
	const struct unwind_table *table =
		process->binary ? binary_unwind_table(process->binary) : NULL;
	struct cfi_function function;
	if (!table || !unwind_table_find(table, address - process->bias, &function))
		return (struct address_range){ 0 };
	return (struct address_range){ function.start + process->bias, function.size };
}

// The index of the first native frame of the loop from `index` on, or else `native->count`.
static size_t find_loop(const struct interpreter_loop *loop, const struct native_frames *native,
			size_t index)
{
	while (index < native->count && !address_range_holds(&loop->code, native->addresses[index]))
		index++;
	return MIN(index, native->count);
}

// How many more entry frames there are than native frames of the loop. They differ for a moment as
// a call begins or ends, so whole stacks are paired from the root.
static ptrdiff_t count_surplus(const struct runtime_stack *stack,
			       const struct interpreter_loop *loop,
			       const struct interpreted_frame *frames, size_t count)
{
	if (stack->report->end != WALKER_WHOLE)
		return 0;
	ptrdiff_t surplus = 0;
	for (size_t i = 0; i < count; i++)
		surplus += frames[i].is_entry;
	for (size_t i = 0; i < stack->native.count; i++)
		surplus -= address_range_holds(&loop->code, stack->native.addresses[i]);
	return stack->native_end == STACK_WHOLE ? surplus : MIN(surplus, 0);
}

static bool is_nameless_in_runtime(struct runtime_process *process, uint64_t address)
{
	const struct elf_file *file = process->binary ? binary_image(process->binary) : NULL;
	uint64_t offset;
	if (!file || !elf_file_offset(file, address - process->bias, &offset))
		return false;
	const struct symbol *symbol = binary_find_symbol(process->binary, offset);
	return !symbol || symbol->invented;
}

// Hides a frame of the loop, and gives the index of the next. Distributions strip the interpreter,
// so what has no name in it between the two tells nothing, and is hidden as well.
static size_t leave_loop(struct runtime_process *process, struct runtime_stack *stack,
			 const struct interpreter_loop *loop, size_t index)
{
	const struct native_frames *native = &stack->native;
	size_t next = find_loop(loop, native, index + 1);
	runtime_stack_hide(stack, index);
	for (size_t i = index + 1; i < next; i++)
		if ((loop->has_wrapper && i == index + 1) ||
		    (next < native->count && is_nameless_in_runtime(process, native->addresses[i])))
			runtime_stack_hide(stack, i);
	return next;
}

void interpreter_add_frames(struct runtime_process *process, struct runtime_stack *stack,
			    const struct interpreter_loop *loop,
			    const struct interpreted_frame *frames, size_t count)
{
	const struct native_frames *native = &stack->native;
	ptrdiff_t surplus = count_surplus(stack, loop, frames, count);
	size_t index = find_loop(loop, native, 0);
	for (; surplus < 0; surplus++)
		index = find_loop(loop, native, index + 1);
	for (const struct interpreted_frame *frame = frames; frame < frames + count; frame++) {
		runtime_stack_add(process, stack, surplus ? 0 : index, frame->function,
				  frame->line);
		if (frame->is_entry && surplus)
			surplus--;
		else if (frame->is_entry && index < native->count)
			index = leave_loop(process, stack, loop, index);
	}
	if (stack->report->end != WALKER_WHOLE)
		runtime_stack_add(process, stack, index, UNKNOWN_FUNCTION, 0);
}
