// HotSpot's frames lie on the native stack, so they need no BPF walker: the unwinder hands over
// each frame in the code cache, and names are read from the VM's metadata.
#include "runtime/hotspot/frames.h"
#include "runtime/hotspot/thread_names.h"

enum { FIRST_VERSION = 11, LAST_VERSION = 25, MAX_CACHED_BYTES = 64 << 20 };

static bool recognizes(const char *file_name)
{
	return strcmp(file_name, "libjvm.so") == 0;
}

static enum attach_result attach(struct runtime_process *process)
{
	// OpenJ9 has a library of the same name.
	if (!runtime_symbol(process, "gHotSpotVMStructs"))
		return ATTACH_NOT_MINE;
	struct vm vm = { .process = process,
			 .arch = process->arch == ARCH_ARM64 ? &arm64_architecture :
							       &x86_64_architecture };
	struct vm_tables tables;
	if (!vm_tables_find(process, &tables))
		return ATTACH_LATER;
	bool is_known = vm_layout_read(&process->memory, &tables, &vm.layout);
	bool has_started = vm_read_globals(&vm);
	if (!vm.call_stub_return || !vm.major_version || (is_known && !has_started))
		return ATTACH_LATER;
	snprintf(process->version, sizeof process->version, "%u", vm.major_version);
	if (!is_known || vm.major_version < FIRST_VERSION || vm.major_version > LAST_VERSION)
		return ATTACH_UNKNOWN_VERSION;
	heap_symbols_find(process, &vm.heap_symbols);
	process->state = memory_copy(&vm, sizeof vm);
	return ATTACH_DONE;
}

static void detach(struct runtime_process *process)
{
	vm_clear_caches(process->state);
	free(process->state);
}

static enum step_result step(struct runtime_process *process, struct runtime_stack *stack,
			     struct frame_step *frame)
{
	struct vm *vm = process->state;
	if (vm->cached_bytes > MAX_CACHED_BYTES)
		vm_clear_caches(vm);
	return hotspot_step(vm, stack, frame);
}

static void name_thread(struct runtime_process *process, struct runtime_stack *stack)
{
	if (stack->wants_name && stack->frames->count)
		java_thread_name(process->state,
				 stack->native.stack_pointers[stack->native.count - 1],
				 stack->time_ns, stack->thread_name);
}

const struct runtime hotspot_runtime = {
	.language = "java",
	.title = "HotSpot",
	.own_switch = "start it with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
		      "-XX:+DumpPerfMapAtExit",
	.recognizes = recognizes,
	.attach = attach,
	.detach = detach,
	.step = step,
	.add_frames = name_thread,
};
