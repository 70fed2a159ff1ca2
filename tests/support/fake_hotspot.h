// A HotSpot VM in a few kilobytes of made-up memory, laid out as JDK 17's or as JDK 25's.
#pragma once

#include "runtime/hotspot/frames.h"
#include "runtime/runtime_set.h"
#include "unwind/state.h"

enum {
	FAKE_BASE = 0x10000, // The address of the first byte.
	FAKE_SEGMENT_MAP = FAKE_BASE,
	FAKE_CODE_HEAP = FAKE_BASE + 0x40,
	FAKE_SEGMENT = 0x80,
	FAKE_CODE_END = FAKE_CODE_HEAP + 0x20 * FAKE_SEGMENT,
	FAKE_STACK = 0x70000,
};

struct fake_vm {
	struct runtime_process process;
	struct vm vm;
	struct cursor memory;
	struct recording *recording;
	struct binary_set *binaries;
	u64_vector frames;
};

static bool read_fake_vm(void *context, uint64_t address, void *out, size_t size)
{
	struct cursor bytes = ((struct fake_vm *)context)->memory;
	cursor_take(&bytes, address - FAKE_BASE, 1);
	cursor_read(&bytes, out, size);
	return !bytes.failed;
}

static struct vm_layout fake_layout(uint32_t version)
{
	struct vm_layout layout = {
		.sizeof_block = 8,
		.blob_size = 8,
		.blob_frame_complete = 12,
		.blob_frame_size = 16,
		.blob_code_begin = 24,
		.nmethod_method = 32,
		.nmethod_compile_id = 40,
		.nmethod_orig_pc_offset = 44,
		.nmethod_stub_offset = 48,
		.nmethod_scopes_pcs_offset = 52,
		.nmethod_metadata_offset = 56,
		.nmethod_dependencies_offset = 60,
		.nmethod_scopes_data_begin = 64,
		.nmethod_deopt_handler_begin = 72,
		.nmethod_deopt_mh_handler_begin = VM_ABSENT,
		.nmethod_immutable_data = VM_ABSENT,
		.pc_desc_scope_offset = 4,
		.sizeof_pc_desc = 8,
		.const_method_flags = 8,
		.const_method_code_size = 10,
		.const_method_name_index = 12,
		.const_method_words = 16,
		.sizeof_const_method = 24,
		.pool_source_file_index = 8,
		.sizeof_pool = 8,
		.symbol_body = 2,
	};
	if (version >= 23) {
		layout.blob_code_begin = layout.nmethod_deopt_mh_handler_offset = VM_ABSENT;
		layout.blob_code_offset = 24;
		layout.blob_relocation_size = 56;
		layout.nmethod_scopes_data_offset = 60;
		layout.nmethod_immutable_data = 64;
		layout.blob_mutable_data = 72;
		layout.nmethod_deopt_handler_offset = 28;
	}
	return layout;
}

static void fake_vm_init(struct fake_vm *fake, enum arch arch, uint32_t version, const void *memory,
			 size_t size)
{
	*fake = (struct fake_vm){ .memory = cursor_make(memory, size, false),
				  .recording = recording_create() };
	fake->binaries = binary_set_create(&(struct binary_settings){ 0 }, fake->recording, NULL);
	fake->process = (struct runtime_process){
		.runtime = runtime_for_file("libjvm.so"),
		.arch = arch,
		.functions = function_table_create(fake->binaries),
		.memory = { .read = read_fake_vm, .context = fake },
	};
	fake->vm = (struct vm){
		.process = &fake->process,
		.arch = arch == ARCH_ARM64 ? &arm64_architecture : &x86_64_architecture,
		.layout = fake_layout(version),
		.major_version = version,
		.heaps = { { FAKE_CODE_HEAP, FAKE_CODE_END, FAKE_SEGMENT_MAP, 7 } },
		.heap_count = 1,
	};
}

static void fake_vm_deinit(struct fake_vm *fake)
{
	vm_clear_caches(&fake->vm);
	vector_deinit(&fake->frames);
	function_table_destroy(fake->process.functions);
	binary_set_destroy(fake->binaries);
	recording_destroy(fake->recording);
}

// Unwinds from the leaf that `step` describes, in a new epoch. Returns how the last step went.
static enum step_result fake_vm_unwind(struct fake_vm *fake, struct frame_step *step)
{
	enum { MAX_FRAMES = 64 };
	fake->process.memory.epoch++;
	fake->process.memory.reads_left = MAX_READS_PER_STACK;
	fake->frames.count = 0;
	struct runtime_stack stack = { .frames = &fake->frames, .end = LANGUAGE_WHOLE };
	enum step_result result = STEP_TAKEN;
	for (step->index = 0; result == STEP_TAKEN && step->index < MAX_FRAMES; step->index++) {
		step->interrupted = step->index == 0;
		result = hotspot_step(&fake->vm, &stack, step);
	}
	return result;
}
