// HotSpot's reader. The input is a byte that picks the architecture and the version, a thread's
// registers and stack, and the VM's memory.
#include "runtime/hotspot/thread_names.h"

#include "../support/fake_hotspot.h"

enum { STACK_BYTES = 256 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_make(data, size, false);
	uint8_t choice = cursor_u8(&input);
	struct thread_state state = { .past_copy = STACK_CUT_BAD_RULE };
	struct frame_step step = { .state = &state };
	step.pc = FAKE_CODE_HEAP + cursor_u16(&input);
	step.sp = FAKE_STACK + cursor_u8(&input);
	step.fp = FAKE_STACK + cursor_u8(&input);
	for (unsigned number = 0; number < CFI_REGISTERS; number++)
		registers_set(&state.registers, number, cursor_u32(&input));
	state.segments[0] = (struct stack_segment){ FAKE_STACK, cursor_take(&input, STACK_BYTES, 1),
						    STACK_BYTES };
	if (input.failed)
		return 0;

	struct fake_vm fake;
	fake_vm_init(&fake, choice & 1 ? ARCH_ARM64 : ARCH_X86_64, choice & 2 ? 25 : 17, input.next,
		     input.left);
	for (int pass = 0; pass < 2; pass++) { // The second meets the caches.
		struct frame_step leaf = step;
		fake_vm_unwind(&fake, &leaf);
	}

	char name[COMM_SIZE];
	fake.vm.heap_symbols =
		(struct heap_symbols){ FAKE_BASE + 32, FAKE_BASE + 36, FAKE_BASE + 40,
				       FAKE_BASE + 44, FAKE_BASE + 45, FAKE_BASE + 46 };
	fake.vm.layout.thread_list_address = choice & 4 ? VM_ABSENT : FAKE_BASE + 48;
	fake.vm.layout.first_thread_address = FAKE_BASE + 48;
	fake.vm.layout.thread_list_threads = fake.vm.layout.thread_stack_base = 8;
	fake.vm.layout.thread_stack_size = 16;
	java_thread_name(&fake.vm, FAKE_STACK, 1, name);

	struct vm_table table = { FAKE_CODE_END, 32, 0, 8, 16, 24, 24, 24 };
	vm_layout_read(&fake.process.memory, &(struct vm_tables){ table, table }, &fake.vm.layout);
	vm_read_globals(&fake.vm);
	fake_vm_deinit(&fake);
	return 0;
}
