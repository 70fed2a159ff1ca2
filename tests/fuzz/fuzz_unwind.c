// Unwind rules, expressions and instructions. The input is a byte of flags, the sizes of .eh_frame
// and of its header, those two, the code, and registers followed by a stack.
#include "unwind/table.h"
#include "unwind/unwind.h"

enum { TEXT = 0x1000, JIT = 0x2000, CODE_SIZE = 0x100, FRAMES = 0x3000, HEADER = 0x4000 };
enum { ON_ARM64 = 1, AS_DEBUG_FRAME = 2, IS_CPYTHON = 4, WITH_HOLE = 8 };

struct target {
	struct code_map map;
	const struct unwind_table *table;
	struct unwind_bytes code, frames;
};

static bool find_code(const struct code_map *map, uint64_t address, struct code_region *out)
{
	const struct target *target = CONTAINER_OF(map, const struct target, map);
	uint64_t start = address < JIT ? TEXT : JIT;
	*out = (struct code_region){ start, start + CODE_SIZE, 0,
				     start == JIT ? NULL : target->table };
	return address - start < CODE_SIZE;
}

static bool read_code(const struct code_map *map, uint64_t address, void *out, size_t size)
{
	memcpy(out, CONTAINER_OF(map, const struct target, map)->code.bytes + (address - JIT),
	       size);
	return true;
}

static struct unwind_bytes load_debug_frame(void *target)
{
	return ((const struct target *)target)->frames;
}

static struct unwind_bytes take(struct cursor *c, size_t size, uint64_t elf_vaddr)
{
	return (struct unwind_bytes){ cursor_take(c, size, 1), size, elf_vaddr };
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor c = cursor_make(data, size, false);
	uint8_t flags = cursor_u8(&c), frames_size = cursor_u8(&c), header_size = cursor_u8(&c);
	struct target target = { { 1, find_code, read_code },
				 .frames = take(&c, frames_size, FRAMES) };
	struct unwind_image image = { .arch = flags & ON_ARM64 ? ARCH_ARM64 : ARCH_X86_64,
				      .eh_frame_hdr = take(&c, header_size, HEADER),
				      .context = &target,
				      .is_cpython = flags & IS_CPYTHON };
	target.code = take(&c, CODE_SIZE, TEXT);
	enum arch arch = image.arch;
	uint64_t mask = unwind_register_mask(arch);
	struct raw_stack stack = {
		.regs = { PERF_SAMPLE_REGS_ABI_64, mask,
			  cursor_words(&c, __builtin_popcountll(mask)) },
		.segment_count = 1,
	};
	if (c.failed)
		return 0;
	static const uint8_t holes[] = { 2 };
	stack.segments[0] = (struct stack_segment){ 0, c.next, MIN(c.left, STACK_PAGE),
						    flags & WITH_HOLE ? holes : NULL };
	if (flags & AS_DEBUG_FRAME)
		image.load_debug_frame = load_debug_frame;
	else
		image.eh_frame = target.frames;
	vector_push(&image.segments, (struct code_segment){ target.code, 0 });

	SCOPED(unwind_table_release) struct unwind_table *table = unwind_table_create(&image);
	SCOPED(unwinder_release) struct unwinder *unwinder = unwinder_create();
	target.table = table;
	uint64_t addresses[64];
	struct native_frames frames = { addresses, NULL, ARRAY_SIZE(addresses) };
	unwinder_walk(unwinder, arch, &target.map, &stack, &frames);
	// Only an interrupted frame may lie outside the code.
	for (size_t i = 0; i + 1 < frames.count; i++)
		if (!find_code(&target.map, addresses[i], &(struct code_region){ 0 }) &&
		    !find_code(&target.map, addresses[i] - 1, &(struct code_region){ 0 }))
			abort();
	return 0;
}
