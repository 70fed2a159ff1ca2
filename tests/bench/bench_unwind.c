// Unwinds copies of its own stack, and prints the time that a frame takes with warm rules.
#include <link.h>
#include <ucontext.h>

#include "base/units.h"
#include "binary/binary_set.h"

enum { STACKS = 512, MAX_DEPTH = 256, WARM_ROUNDS = 200 };

struct capture {
	uint64_t registers[33];
	struct buffer bytes;
};

struct bench {
	struct code_map map;
	struct binary_set *binaries;
	VECTOR(struct code_region) regions;
	const char *stack_top;
	struct capture captures[STACKS];
	size_t captured;
	uint64_t random;
};

#ifdef __aarch64__
#define HOST_ARCH ARCH_ARM64
#else
#define HOST_ARCH ARCH_X86_64
#endif

static void capture(struct bench *bench)
{
	ucontext_t context;
	getcontext(&context);
	struct capture *out = &bench->captures[bench->captured++];
#ifdef __aarch64__
	memcpy(out->registers, context.uc_mcontext.regs, 31 * sizeof(uint64_t));
	uint64_t sp = out->registers[31] = context.uc_mcontext.sp;
	out->registers[32] = context.uc_mcontext.regs[30];
#else
	out->registers[6] = context.uc_mcontext.gregs[REG_RBP];
	uint64_t sp = out->registers[7] = context.uc_mcontext.gregs[REG_RSP];
	out->registers[8] = context.uc_mcontext.gregs[REG_RIP];
#endif
	size_t size = (uintptr_t)bench->stack_top - sp;
	buffer_put(&out->bytes, bench->stack_top - size, size);
}

// Many functions with frames of many sizes call each other at random, so no branch is predictable.
static void descend(struct bench *bench, unsigned depth);
#define STEP(n)                                                                             \
	__attribute__((noinline)) static void step_##n(struct bench *bench, unsigned depth) \
	{                                                                                   \
		volatile char frame[8 * (0##n + 1)];                                        \
		frame[0] = 0;                                                               \
		descend(bench, depth);                                                      \
		frame[0]++;                                                                 \
	}
#define EIGHT(each, n) \
	each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)
#define ALL(each) EIGHT(each, 0) EIGHT(each, 1) EIGHT(each, 2) EIGHT(each, 3)
#define NAME(n) step_##n,
ALL(STEP)

static void descend(struct bench *bench, unsigned depth)
{
	static void (*const steps[])(struct bench *, unsigned) = { ALL(NAME) };
	bench->random = hash_mix(bench->random, depth);
	if (depth)
		steps[bench->random % ARRAY_SIZE(steps)](bench, depth - 1);
	else
		capture(bench);
}

static int add_object(struct dl_phdr_info *object, size_t size, void *context)
{
	struct bench *bench = context;
	struct binary_desc desc = { .path = *object->dlpi_name ? object->dlpi_name :
								 "/proc/self/exe" };
	const struct unwind_table *table =
		binary_unwind_table(binary_set_get(bench->binaries, &desc));
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &object->dlpi_phdr[i];
		uint64_t start = object->dlpi_addr + segment->p_vaddr;
		if (table && segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			vector_push(&bench->regions,
				    (struct code_region){ start, start + segment->p_memsz,
							  segment->p_offset, table });
	}
	return 0;
}

static bool find_code(const struct code_map *map, uint64_t address, struct code_region *out)
{
	vector_for_each(region, &CONTAINER_OF(map, const struct bench, map)->regions) {
		*out = *region;
		if (address >= region->start && address < region->end)
			return true;
	}
	return false;
}

// Returns the number of frames.
static size_t walk(struct bench *bench, struct unwinder *unwinder, const struct capture *capture)
{
	struct raw_stack stack = {
		.regs = { PERF_SAMPLE_REGS_ABI_64,
			  (UINT64_C(1) << ARRAY_SIZE(capture->registers)) - 1,
			  { (const uint8_t *)capture->registers, ARRAY_SIZE(capture->registers) } },
		.segments = { { 0, capture->bytes.bytes, capture->bytes.size } },
		.segment_count = 1,
	};
	uint64_t addresses[MAX_DEPTH];
	struct native_frames frames = { addresses, NULL, MAX_DEPTH };
	if (unwinder_walk(unwinder, HOST_ARCH, &bench->map, &stack, &frames) != STACK_WHOLE)
		abort();
	return frames.count;
}

int main(int argc, char **argv)
{
	static struct bench bench = { .map = { 1, find_code } };
	SCOPED(recording_release) struct recording *recording = recording_create();
	SCOPED(binary_set_release)
	struct binary_set *binaries =
		binary_set_create(&(struct binary_settings){ 0 }, recording, NULL);
	bench.binaries = binaries;
	bench.stack_top = (const char *)argv;
	dl_iterate_phdr(add_object, &bench);
	for (unsigned i = 0; i < STACKS; i++)
		descend(&bench, 10 + i % 50);

	SCOPED(unwinder_release) struct unwinder *unwinder = unwinder_create();
	size_t frames = 0;
	uint64_t began_ns = 0;
	for (size_t i = 0; i < (size_t)STACKS * (WARM_ROUNDS + 1); i++) {
		if (i == STACKS) {
			frames = 0;
			began_ns = monotonic_ns();
		}
		frames += walk(&bench, unwinder, &bench.captures[i % STACKS]);
	}
	printf("%.1f ns a frame\n", (double)(monotonic_ns() - began_ns) / (double)frames);
	return 0;
}
