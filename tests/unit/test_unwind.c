// Walks made-up stacks through made-up code and rules, for both architectures.
#include "unit.h"

#include <dwarf.h>

#include "base/buffer.h"
#include "unwind/expression.h"
#include "unwind/shared_rules.h"
#include "unwind/table.h"
#include "unwind/unwind.h"

// The binary is mapped at its own addresses. Each function has 0x100 bytes.
enum { TEXT = 0x10000, LEAF = TEXT, MIDDLE = 0x10100, OUTER = 0x10200, ROOT = 0x10300 };
enum { TEXT_END = 0x11000, EH_FRAME = 0x20000, HEADER = 0x30000, JIT = 0x40000, MISSING = 0x50000 };
enum { STACK = 0x700000, STACK_SIZE = 4 * STACK_PAGE, OTHER_STACK = 0x900000, RETURN = 0x40 };
enum { RBX = 3, RBP = 6, RSP = 7, RIP = 16, X29 = 29, X30 = 30, SP = 31 }; // DWARF's numbers.
enum { PERF_BX = 1, PERF_DI = 5, PERF_BP = 6, PERF_SP = 7, PERF_IP = 8, PERF_PC = 32 };

#define BYTES(...) (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ })
#define WORDS(...) (const uint32_t[]){ __VA_ARGS__ }, sizeof((const uint32_t[]){ __VA_ARGS__ })
#define SAVED(reg, words_below_cfa) DW_CFA_offset | (reg), (words_below_cfa)

struct world {
	struct code_map map;
	enum arch arch;
	uint8_t text[TEXT_END - TEXT], jit[0x100];
	struct buffer frames, header;
	bool as_debug_frame, with_header, is_cpython;
	const char *augmentation;
	uint64_t entry;
	struct unwind_table *table;
	uint64_t registers[PERF_PC + 1];
	uint64_t stacks[2][STACK_SIZE / 8];
	struct raw_stack raw;
	size_t capacity;
	uint64_t stack_pointers[2][16]; // As found without the cache, and with it.
};

static bool find_code(const struct code_map *map, uint64_t address, struct code_region *out)
{
	const struct world *w = CONTAINER_OF(map, const struct world, map);
	if (address >= TEXT && address < TEXT_END)
		*out = (struct code_region){ TEXT, TEXT_END, 0x1000, w->table };
	else if (address - JIT < sizeof w->jit)
		*out = (struct code_region){ JIT, JIT + sizeof w->jit };
	else if (address - MISSING < 0x100)
		*out = (struct code_region){ MISSING, MISSING + 0x100, .file_missing = true };
	else
		return false;
	return true;
}

static bool read_jit(const struct code_map *map, uint64_t address, void *out, size_t size)
{
	memcpy(out, CONTAINER_OF(map, const struct world, map)->jit + (address - JIT), size);
	return true;
}

static void code(struct world *w, uint64_t address, const void *bytes, size_t size)
{
	memcpy(address >= JIT ? w->jit + (address - JIT) : w->text + (address - TEXT), bytes, size);
}

static void end_entry(struct buffer *frames, size_t start)
{
	uint32_t size = frames->size - start - 4;
	memcpy(frames->bytes + start, &size, sizeof size);
}

// Gives a function a CIE and an FDE. They are added in the order of their addresses.
static void rules(struct world *w, uint64_t start, const uint8_t *program, size_t size)
{
	struct buffer *out = &w->frames;
	bool x86 = w->arch == ARCH_X86_64;
	size_t common = out->size;
	buffer_put_u32(out, 0);
	buffer_put_u32(out, w->as_debug_frame ? UINT32_MAX : 0);
	buffer_put_u8(out, 1);
	buffer_put_string(out, w->as_debug_frame ? "" : w->augmentation);
	buffer_put(out, BYTES(x86 ? 1 : 4, 0x78, x86 ? RIP : X30)); // 0x78 is -8.
	if (!w->as_debug_frame)
		buffer_put(out, BYTES(1, DW_EH_PE_pcrel | DW_EH_PE_sdata4));
	if (x86)
		buffer_put(out, BYTES(DW_CFA_def_cfa, RSP, 8, SAVED(RIP, 1)));
	else
		buffer_put(out, BYTES(DW_CFA_def_cfa, SP, 0));
	end_entry(out, common);

	size_t own = out->size;
	buffer_put_u32(out, 0);
	if (w->as_debug_frame) {
		buffer_put_u32(out, common);
		buffer_put_u64(out, start);
		buffer_put_u64(out, 0x100);
	} else {
		buffer_put_u32(out, out->size - common);
		buffer_put_u32(out, start - (EH_FRAME + out->size));
		buffer_put_u32(out, 0x100);
		buffer_put_u8(out, 0);
	}
	buffer_put(out, program, size);
	end_entry(out, own);
	buffer_put_u32(&w->header, start - HEADER);
	buffer_put_u32(&w->header, EH_FRAME + own - HEADER);
	w->header.bytes[8]++;
}

static void root_rules(struct world *w)
{
	rules(w, ROOT, BYTES(DW_CFA_undefined, w->arch == ARCH_X86_64 ? RIP : X30));
}

static void stand_at(struct world *w, uint64_t pc, uint64_t sp, uint64_t fp)
{
	bool x86 = w->arch == ARCH_X86_64;
	w->registers[x86 ? PERF_IP : PERF_PC] = pc;
	w->registers[x86 ? PERF_SP : SP] = sp;
	w->registers[x86 ? PERF_BP : X29] = fp;
}

// Every function has a call that returns to RETURN in it, and is otherwise full of traps.
static struct world *make_world(enum arch arch)
{
	struct world *w = NEW(struct world);
	w->map = (struct code_map){ .version = 1, .find = find_code };
	w->arch = arch;
	w->augmentation = "zR";
	w->capacity = 16;
	memset(w->text, arch == ARCH_X86_64 ? 0xcc : 0, sizeof w->text);
	for (uint64_t function = LEAF; function <= ROOT; function += 0x100) {
		if (arch == ARCH_X86_64)
			code(w, function + RETURN - 5, BYTES(0xe8, 0, 0, 0, 0));
		else
			code(w, function + RETURN - 4, WORDS(0x94000001));
	}
	buffer_put(&w->header, BYTES(1, DW_EH_PE_udata4, DW_EH_PE_udata4,
				     DW_EH_PE_datarel | DW_EH_PE_sdata4, 0, 0, 0, 0, 0, 0, 0, 0));
	w->raw = (struct raw_stack){
		.regs = { PERF_SAMPLE_REGS_ABI_64,
			  (UINT64_C(2) << PERF_PC) - 1,
			  { (const uint8_t *)w->registers, ARRAY_SIZE(w->registers) } },
		.segments = { { STACK, (const uint8_t *)w->stacks[0], STACK_SIZE },
			      { OTHER_STACK, (const uint8_t *)w->stacks[1], STACK_SIZE } },
		.segment_count = 1,
		.end = STACK_CUT_COPY,
	};
	stand_at(w, LEAF + 0x10, STACK, 0);
	return w;
}

static void world_release(struct world **w)
{
	buffer_deinit(&(*w)->frames);
	buffer_deinit(&(*w)->header);
	free(*w);
}

#define WORLD(arch) SCOPED(world_release) struct world *w = make_world(arch)

static void put(struct world *w, uint64_t address, uint64_t value)
{
	bool other = address >= OTHER_STACK;
	w->stacks[other][(address - (other ? OTHER_STACK : STACK)) / 8] = value;
}

static struct unwind_bytes load_debug_frame(void *world)
{
	const struct world *w = world;
	return (struct unwind_bytes){ w->frames.bytes, w->as_debug_frame ? w->frames.size : 0 };
}

static void check_walk(struct world *w, enum stack_end end, const uint64_t *due, size_t due_count)
{
	struct unwind_image image = { .arch = w->arch,
				      .load_debug_frame = load_debug_frame,
				      .context = w,
				      .entry = w->entry,
				      .is_cpython = w->is_cpython };
	vector_push(&image.segments,
		    (struct code_segment){ { w->text, sizeof w->text, TEXT }, 0x1000 });
	if (!w->as_debug_frame)
		image.eh_frame = (struct unwind_bytes){ w->frames.bytes, w->frames.size, EH_FRAME };
	if (w->with_header)
		image.eh_frame_hdr =
			(struct unwind_bytes){ w->header.bytes, w->header.size, HEADER };
	SCOPED(unwind_table_release) struct unwind_table *table = unwind_table_create(&image);
	SCOPED(unwinder_release) struct unwinder *unwinder = unwinder_create();
	w->table = table;
	for (int pass = 0; pass < 2; pass++) { // The second finds the rules in the cache.
		uint64_t found[16];
		struct native_frames frames = { found, w->stack_pointers[pass], w->capacity };
		assert_int_equal(unwinder_walk(unwinder, w->arch, &w->map, &w->raw, &frames), end);
		assert_int_equal(frames.count, due_count);
		assert_memory_equal(found, due, due_count * sizeof *due);
	}
	assert_memory_equal(w->stack_pointers[0], w->stack_pointers[1], due_count * sizeof *due);
}

#define CALL_IN(function) ((function) + RETURN - 1)
#define assert_walk(end, ...)                                 \
	check_walk(w, end, (const uint64_t[]){ __VA_ARGS__ }, \
		   ARRAY_SIZE(((const uint64_t[]){ __VA_ARGS__ })))

// LEAF has no frame; MIDDLE has one of 32 bytes.
static void plain_chain(struct world *w)
{
	rules(w, LEAF, BYTES(DW_CFA_nop));
	if (w->arch == ARCH_X86_64) {
		rules(w, MIDDLE, BYTES(DW_CFA_advance_loc | 4, DW_CFA_def_cfa_offset, 32));
		put(w, STACK, MIDDLE + RETURN);
		put(w, STACK + 32, ROOT + RETURN);
	} else {
		rules(w, MIDDLE,
		      BYTES(DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 32, SAVED(X29, 4),
			    SAVED(X30, 3)));
		w->registers[X30] = MIDDLE + RETURN;
		put(w, STACK + 8, ROOT + RETURN);
	}
	root_rules(w);
}

static void rules_come_from_any_section(void **state)
{
	for (int variant = 0; variant < 6; variant++) {
		WORLD(variant < 3 ? ARCH_X86_64 : ARCH_ARM64);
		w->with_header = variant % 3 == 1;
		w->as_debug_frame = variant % 3 == 2;
		plain_chain(w);
		assert_walk(STACK_WHOLE, LEAF + 0x10, CALL_IN(MIDDLE), CALL_IN(ROOT));
		uint64_t middle = STACK + (w->arch == ARCH_X86_64 ? 8 : 0);
		const uint64_t due[] = { STACK, middle, middle + 32 };
		assert_memory_equal(w->stack_pointers[0], due, sizeof due);
	}
}

static void a_cut_stack_says_why(void **state)
{
	WORLD(ARCH_X86_64);
	plain_chain(w);
	w->capacity = 2;
	assert_walk(STACK_CUT_DEPTH, LEAF + 0x10, CALL_IN(MIDDLE));
	w->capacity = 16;
	w->raw.segments[0].size = 39;
	assert_walk(STACK_CUT_COPY, LEAF + 0x10, CALL_IN(MIDDLE));
	w->raw.segments[0].size = STACK_SIZE;
	put(w, STACK + 32, MISSING + 1);
	assert_walk(STACK_CUT_NO_BINARY, LEAF + 0x10, CALL_IN(MIDDLE), MISSING);
	put(w, STACK + 32, 0x1234); // Not code.
	assert_walk(STACK_CUT_BAD_RULE, LEAF + 0x10, CALL_IN(MIDDLE));
	put(w, STACK + 32, ROOT + 0x80); // Code, but no call precedes it.
	assert_walk(STACK_CUT_BAD_RULE, LEAF + 0x10, CALL_IN(MIDDLE));
	put(w, STACK + 32, 0);
	assert_walk(STACK_WHOLE, LEAF + 0x10, CALL_IN(MIDDLE));
	w->raw.regs.abi = PERF_SAMPLE_REGS_ABI_32;
	assert_walk(STACK_CUT_NO_RULE, LEAF + 0x10);
}

static void a_hole_matters_only_where_a_rule_reads(void **state)
{
	WORLD(ARCH_X86_64);
	rules(w, LEAF, BYTES(DW_CFA_def_cfa_offset, 0x88, 0x40)); // Two pages and a word.
	root_rules(w);
	put(w, STACK + 2 * STACK_PAGE, ROOT + RETURN);
	w->raw.segments[0].holes = (const uint8_t[]){ 1 << 1 };
	assert_walk(STACK_WHOLE, LEAF + 0x10, CALL_IN(ROOT));
	w->raw.segments[0].holes = (const uint8_t[]){ 1 << 2 };
	assert_walk(STACK_CUT_UNREADABLE, LEAF + 0x10);
}

static void keep_only(struct world *w, const struct stack_word *words, size_t count)
{
	w->raw.segment_count = 0;
	w->raw.sparse = (struct sparse_stack){ words, count };
}

static void a_sparse_copy_serves_if_it_has_the_words(void **state)
{
	WORLD(ARCH_X86_64);
	plain_chain(w);
	const struct stack_word words[] = { { STACK + 32, ROOT + RETURN },
					    { STACK, MIDDLE + RETURN },
					    { STACK + 32, ROOT + RETURN } };
	keep_only(w, words + 1, 2);
	assert_walk(STACK_WHOLE, LEAF + 0x10, CALL_IN(MIDDLE), CALL_IN(ROOT));
	keep_only(w, words, 2); // In any order.
	assert_walk(STACK_WHOLE, LEAF + 0x10, CALL_IN(MIDDLE), CALL_IN(ROOT));
}

static void words_that_a_stale_rule_chose_give_no_wrong_frame(void **state)
{
	WORLD(ARCH_X86_64);
	plain_chain(w);
	const struct stack_word words[] = { { STACK, MIDDLE + RETURN },
					    { STACK + 16, ROOT + RETURN } };
	keep_only(w, words, 2);
	assert_walk(STACK_CUT_COPY, LEAF + 0x10, CALL_IN(MIDDLE));
}

// Without its tag; 0 if there is none.
static uint64_t shared_rule(const struct world *w, uint64_t address, bool is_return)
{
	struct shared_place place =
		shared_rule_place(w->map.shared_rules, w->raw.code_key, address, is_return);
	return *place.slot >> SHARED_TAG_SHIFT == place.tag ?
		       *place.slot ^ place.tag << SHARED_TAG_SHIFT :
		       0;
}

static void a_walk_shares_its_rules_and_withdraws_stale_ones(void **state)
{
	SCOPED(memory_release) struct shared_rules *shared = NEW(struct shared_rules);
	WORLD(ARCH_ARM64);
	plain_chain(w);
	w->map.shared_rules = shared;
	w->raw.code_key = 7;
	assert_walk(STACK_WHOLE, LEAF + 0x10, CALL_IN(MIDDLE), CALL_IN(ROOT));
	assert_int_equal(shared_rule(w, LEAF + 0x10, false), SHARED_STEP);
	assert_int_equal(shared_rule(w, ROOT + RETURN, true), SHARED_ROOT);
	uint64_t middle = shared_rule(w, MIDDLE + RETURN, true);
	assert_int_equal(shared_offset_unpack(SHARED_CFA, middle), 32);
	assert_int_equal(shared_offset_unpack(SHARED_FP, middle), 32);
	assert_int_equal(shared_offset_unpack(SHARED_RETURN, middle), 24);

	// Other code takes its place, with a frame too large for a shared rule.
	w->frames.size = 0;
	rules(w, LEAF, BYTES(DW_CFA_def_cfa_offset, 0x80, 0x80, 4, SAVED(X30, 1)));
	assert_walk(STACK_CUT_COPY, LEAF + 0x10);
	assert_int_equal(shared_rule(w, LEAF + 0x10, false), 0);
}

static void states_are_remembered_across_an_epilogue(void **state)
{
	WORLD(ARCH_X86_64);
	rules(w, LEAF,
	      BYTES(DW_CFA_def_cfa_offset, 16, DW_CFA_advance_loc | 8, DW_CFA_remember_state,
		    DW_CFA_def_cfa_offset, 8, DW_CFA_advance_loc1, 1, DW_CFA_restore_state));
	root_rules(w);
	put(w, STACK + 8, ROOT + RETURN);
	assert_walk(STACK_WHOLE, LEAF + 0x10, CALL_IN(ROOT));
	stand_at(w, LEAF + 8, STACK + 8, 0);
	assert_walk(STACK_WHOLE, LEAF + 8, CALL_IN(ROOT));
}

static void a_popped_frame_pointer_is_back_in_its_register(void **state)
{
	WORLD(ARCH_X86_64);
	rules(w, LEAF, BYTES(SAVED(RBP, 2)));
	rules(w, MIDDLE, BYTES(DW_CFA_def_cfa, RBP, 16, SAVED(RBP, 2)));
	root_rules(w);
	stand_at(w, LEAF + 0x10, STACK, STACK + 64);
	put(w, STACK, MIDDLE + RETURN);
	put(w, STACK + 72, ROOT + RETURN);
	assert_walk(STACK_WHOLE, LEAF + 0x10, CALL_IN(MIDDLE), CALL_IN(ROOT));
}

static void a_caller_may_need_any_saved_register(void **state)
{
	WORLD(ARCH_X86_64);
	rules(w, LEAF, BYTES(DW_CFA_def_cfa_offset, 16, SAVED(RBX, 2)));
	rules(w, MIDDLE, BYTES(DW_CFA_def_cfa, RBX, 32));
	root_rules(w);
	w->registers[PERF_BX] = 77;
	put(w, STACK, STACK + 256);
	put(w, STACK + 8, MIDDLE + RETURN);
	put(w, STACK + 256 + 24, ROOT + RETURN);
	assert_walk(STACK_WHOLE, LEAF + 0x10, CALL_IN(MIDDLE), CALL_IN(ROOT));
}

static void vfork_keeps_its_return_address_in_a_register(void **state)
{
	WORLD(ARCH_X86_64);
	rules(w, LEAF, BYTES(DW_CFA_def_cfa_offset, 0, DW_CFA_register, RIP, PERF_DI));
	root_rules(w);
	w->registers[PERF_DI] = ROOT + RETURN;
	assert_walk(STACK_WHOLE, LEAF + 0x10, CALL_IN(ROOT));
}

static void a_realigned_frame_is_found_by_expressions(void **state)
{
	WORLD(ARCH_X86_64);
	rules(w, LEAF,
	      BYTES(DW_CFA_def_cfa_expression, 3, DW_OP_breg6, 0x78, DW_OP_deref, DW_CFA_expression,
		    RBP, 2, DW_OP_breg6, 0));
	rules(w, MIDDLE, BYTES(DW_CFA_def_cfa, RBP, 16));
	root_rules(w);
	stand_at(w, LEAF + 0x10, STACK, STACK + 64);
	put(w, STACK + 56, STACK + 128);
	put(w, STACK + 64, STACK + 256);
	put(w, STACK + 120, MIDDLE + RETURN);
	put(w, STACK + 264, ROOT + RETURN);
	assert_walk(STACK_WHOLE, LEAF + 0x10, CALL_IN(MIDDLE), CALL_IN(ROOT));
}

static void a_signal_frame_is_known_by_its_rules(void **state)
{
	WORLD(ARCH_X86_64);
	rules(w, LEAF, BYTES(DW_CFA_nop));
	w->augmentation = "zRS";
	rules(w, MIDDLE,
	      BYTES(DW_CFA_def_cfa_expression, 3, DW_OP_breg7, 16, DW_OP_deref, DW_CFA_expression,
		    RIP, 2, DW_OP_breg7, 24));
	w->augmentation = "zR";
	rules(w, OUTER, BYTES(DW_CFA_nop));
	root_rules(w);
	put(w, STACK, MIDDLE + 1);
	put(w, STACK + 24, STACK + 512);
	put(w, STACK + 32, OUTER); // The signal came at the function's first byte.
	put(w, STACK + 512, ROOT + RETURN);
	assert_walk(STACK_WHOLE, LEAF + 0x10, MIDDLE + 1, OUTER, CALL_IN(ROOT));
}

static void a_signal_frame_is_known_by_its_code_and_leads_to_another_stack(void **state)
{
	for (int x86 = 0; x86 < 2; x86++) {
		WORLD(x86 ? ARCH_X86_64 : ARCH_ARM64);
		rules(w, LEAF, BYTES(DW_CFA_nop));
		rules(w, OUTER, BYTES(DW_CFA_nop));
		root_rules(w);
		if (x86) {
			code(w, MIDDLE, BYTES(0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05));
			put(w, STACK, MIDDLE);
			put(w, STACK + 8 + 160, OTHER_STACK);
			put(w, STACK + 8 + 168, OUTER);
			put(w, OTHER_STACK, ROOT + RETURN);
		} else {
			code(w, MIDDLE, WORDS(0xd2801168, 0xd4000001));
			w->registers[X30] = MIDDLE;
			put(w, STACK + 312 + 8 * X30, ROOT + RETURN);
			put(w, STACK + 312 + 8 * SP, OTHER_STACK);
			put(w, STACK + 312 + 8 * PERF_PC, OUTER);
		}
		w->raw.segment_count = 2;
		assert_walk(STACK_WHOLE, LEAF + 0x10, MIDDLE, OUTER, CALL_IN(ROOT));
	}
}

static void a_call_that_ends_its_function_belongs_to_it(void **state)
{
	WORLD(ARCH_X86_64);
	rules(w, LEAF, BYTES(DW_CFA_nop));
	rules(w, MIDDLE, BYTES(DW_CFA_def_cfa_offset, 32));
	rules(w, OUTER, BYTES(DW_CFA_nop));
	root_rules(w);
	code(w, OUTER - 2, BYTES(0xff, 0xd0));
	put(w, STACK, OUTER);
	put(w, STACK + 32, ROOT + RETURN);
	assert_walk(STACK_WHOLE, LEAF + 0x10, OUTER - 1, CALL_IN(ROOT));
}

static void a_coroutine_ends_at_its_planted_return_address(void **state)
{
	WORLD(ARCH_X86_64);
	plain_chain(w);
	put(w, STACK, MIDDLE);
	put(w, STACK + 8, ROOT + RETURN); // Stale.
	assert_walk(STACK_WHOLE, LEAF + 0x10, MIDDLE);
}

static void an_entry_without_rules_is_a_root(void **state)
{
	WORLD(ARCH_X86_64);
	rules(w, LEAF, BYTES(DW_CFA_nop));
	put(w, STACK, ROOT + RETURN);
	assert_walk(STACK_CUT_NO_RULE, LEAF + 0x10, CALL_IN(ROOT));
	w->entry = ROOT;
	assert_walk(STACK_WHOLE, LEAF + 0x10, CALL_IN(ROOT));
}

static void signed_return_addresses_are_stripped(void **state)
{
	WORLD(ARCH_ARM64);
	rules(w, LEAF, BYTES(DW_CFA_AARCH64_negate_ra_state));
	rules(w, MIDDLE,
	      BYTES(DW_CFA_AARCH64_negate_ra_state, DW_CFA_def_cfa_offset, 16, SAVED(X29, 2),
		    SAVED(X30, 1)));
	root_rules(w);
	w->registers[X30] = MIDDLE + RETURN + (UINT64_C(0x5a) << 48);
	put(w, STACK + 8, ROOT + RETURN + (UINT64_C(0x7ab3) << 39)); // A kernel with 39 bits.
	assert_walk(STACK_WHOLE, LEAF + 0x10, CALL_IN(MIDDLE), CALL_IN(ROOT));
}

static void every_instruction_of_an_x86_plt_without_rules(void **state)
{
	WORLD(ARCH_X86_64);
	root_rules(w);
	code(w, LEAF, BYTES(0xff, 0x35, 0, 0, 0, 0, 0xff, 0x25, 0, 0, 0, 0));
	code(w, LEAF + 16,
	     BYTES(0xff, 0x25, 0, 0, 0, 0, 0x68, 0, 0, 0, 0, 0xe9, 0xe0, 0xff, 0xff, 0xff));
	put(w, STACK + 16, ROOT + RETURN);
	static const struct {
		uint64_t offset, pushed;
	} places[] = { { 16, 0 }, { 22, 0 }, { 27, 8 }, { 0, 8 }, { 6, 16 } };
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		stand_at(w, LEAF + places[i].offset, STACK + 16 - places[i].pushed, 0);
		assert_walk(STACK_WHOLE, LEAF + places[i].offset, CALL_IN(ROOT));
	}
}

static void every_instruction_of_an_arm64_plt_without_rules(void **state)
{
	WORLD(ARCH_ARM64);
	plain_chain(w);
	const uint64_t plt = OUTER;
	code(w, plt, WORDS(0xa9bf7bf0, 0x90000010, 0xf9400211, 0x91000210, 0xd61f0220, 0xd503201f));
	code(w, plt + 24, WORDS(0x90000010, 0xf9400211, 0x91000210, 0xd61f0220));
	put(w, STACK + 8, 0);
	put(w, STACK + 24, ROOT + RETURN);
	for (uint64_t offset = 0; offset < 40; offset += 4) {
		stand_at(w, plt + offset, STACK + (offset > 0 && offset < 20 ? 0 : 16), 0);
		assert_walk(STACK_WHOLE, plt + offset, CALL_IN(MIDDLE), CALL_IN(ROOT));
	}
}

static void every_instruction_of_an_x86_function_without_rules(void **state)
{
	WORLD(ARCH_X86_64);
	rules(w, MIDDLE, BYTES(DW_CFA_def_cfa, RBP, 16));
	root_rules(w);
	// push rbp; mov rbp, rsp; sub rsp, 16; vpxor ymm0, ymm0, ymm0; jne .-4; leave; ret
	code(w, LEAF,
	     BYTES(0x55, 0x48, 0x89, 0xe5, 0x48, 0x83, 0xec, 16, 0xc5, 0xfd, 0xef, 0xc0, 0x75, 0xfa,
		   0xc9, 0xc3));
	put(w, STACK + 16, STACK + 64);
	put(w, STACK + 24, MIDDLE + RETURN);
	put(w, STACK + 72, ROOT + RETURN);
	static const struct {
		uint64_t offset, sp, fp;
	} places[] = { { 0, 24, 64 }, { 1, 16, 64 }, { 4, 16, 16 }, { 8, 0, 16 },
		       { 12, 0, 16 }, { 14, 0, 16 }, { 15, 24, 64 } };
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		stand_at(w, LEAF + places[i].offset, STACK + places[i].sp, STACK + places[i].fp);
		assert_walk(STACK_WHOLE, LEAF + places[i].offset, CALL_IN(MIDDLE), CALL_IN(ROOT));
	}
}

static void an_arm64_caller_without_rules(void **state)
{
	WORLD(ARCH_ARM64);
	rules(w, LEAF, BYTES(DW_CFA_nop));
	root_rules(w);
	// cbz w0, .+8; brk; add sp, sp, #32; ldp x29, x30, [sp], #16; retaa
	code(w, MIDDLE + RETURN, WORDS(0x34000040, 0xd4200000, 0x910083ff, 0xa8c17bfd, 0xd65f0bff));
	w->registers[X30] = MIDDLE + RETURN;
	put(w, STACK + 40, ROOT + RETURN);
	assert_walk(STACK_WHOLE, LEAF + 0x10, CALL_IN(MIDDLE), CALL_IN(ROOT));
}

static void inference_does_not_run_on_into_the_next_function(void **state)
{
	WORLD(ARCH_X86_64);
	rules(w, LEAF, BYTES(DW_CFA_nop));
	root_rules(w);
	code(w, MIDDLE + RETURN, BYTES(0x53, 0x5b, 0xc3)); // After a call that never returns.
	put(w, STACK, MIDDLE + RETURN);
	put(w, STACK + 8, ROOT + RETURN); // Stale.
	assert_walk(STACK_CUT_NO_RULE, LEAF + 0x10, CALL_IN(MIDDLE));
}

static void a_frame_pointer_step_has_to_land_after_a_call(void **state)
{
	WORLD(ARCH_X86_64);
	root_rules(w);
	stand_at(w, JIT + 8, STACK + 16, STACK + 32);
	put(w, STACK + 40, ROOT + RETURN);
	assert_walk(STACK_WHOLE, JIT + 8, CALL_IN(ROOT));
	put(w, STACK + 40, ROOT + RETURN + 1);
	assert_walk(STACK_CUT_NO_RULE, JIT + 8);
	stand_at(w, JIT + 8, STACK + 16, STACK); // Below the stack pointer.
	put(w, STACK + 8, ROOT + RETURN);
	assert_walk(STACK_CUT_NO_RULE, JIT + 8);
}

static void arm64_recovers_the_stack_pointer_after_a_frame_pointer_step(void **state)
{
	WORLD(ARCH_ARM64);
	plain_chain(w);
	stand_at(w, JIT + 8, STACK, STACK + 16);
	put(w, STACK + 16, STACK + 256); // The generated frame goes on above its record.
	put(w, STACK + 24, MIDDLE + RETURN);
	put(w, STACK + 264, ROOT + RETURN);
	assert_walk(STACK_WHOLE, JIT + 8, CALL_IN(MIDDLE), CALL_IN(ROOT));
}

static void a_trampoline_is_known_by_its_code_or_by_its_place(void **state)
{
	WORLD(ARCH_X86_64);
	rules(w, LEAF, BYTES(DW_CFA_nop));
	root_rules(w);
	code(w, JIT, BYTES(0x48, 0x83, 0xec, 8, 0xff, 0xd1, 0x48, 0x83, 0xc4, 8, 0xc3));
	put(w, STACK, JIT + 6);
	put(w, STACK + 16, ROOT + RETURN);
	assert_walk(STACK_CUT_NO_RULE, LEAF + 0x10, JIT + 5);
	w->is_cpython = true;
	assert_walk(STACK_WHOLE, LEAF + 0x10, JIT + 5, CALL_IN(ROOT));
	w->is_cpython = false;
	w->map.read = read_jit;
	assert_walk(STACK_WHOLE, LEAF + 0x10, JIT + 5, CALL_IN(ROOT));
}

static void damaged_rules_cut_the_stack(void **state)
{
	static const uint8_t programs[][6] = {
		{ DW_CFA_restore_state },
		{ 0x3f },
		{ DW_CFA_def_cfa, 99, 8 },
		{ DW_CFA_def_cfa_offset, 0 }, // It would stay in place for ever.
		{ DW_CFA_def_cfa_expression, 3, DW_OP_skip, 0xfd, 0xff },
		{ DW_CFA_def_cfa_expression, 100 },
	};
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		WORLD(ARCH_X86_64);
		rules(w, LEAF, programs[i], sizeof *programs);
		stand_at(w, LEAF + 0x10, STACK + 8, 0);
		put(w, STACK, LEAF + RETURN);
		put(w, STACK + 8, LEAF + RETURN);
		assert_walk(STACK_CUT_BAD_RULE, LEAF + 0x10);
	}
}

// Gives -1 for an expression that is refused.
static int64_t evaluate(const uint8_t *bytes, size_t size)
{
	struct thread_state thread = { 0 };
	registers_set(&thread.registers, RSP, 1000);
	registers_set(&thread.registers, RIP, 0x101b);
	uint64_t result;
	return expression_evaluate(cursor_make(bytes, size, false), &thread, NULL, &result) ?
		       (int64_t)result :
		       -1;
}

static void expressions_compute_and_stop_at_their_limits(void **state)
{
	// The rule that GNU ld writes for a PLT.
	assert_int_equal(evaluate(BYTES(DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and,
					DW_OP_lit11, DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus)),
			 1016);
	assert_int_equal(evaluate(BYTES(DW_OP_lit1, DW_OP_lit2, DW_OP_lit7, DW_OP_rot, DW_OP_drop,
					DW_OP_minus)),
			 6);
	assert_int_equal(evaluate(BYTES(DW_OP_const1s, 0xf4, DW_OP_lit3, DW_OP_div, DW_OP_abs)), 4);
	assert_int_equal(evaluate(BYTES(DW_OP_lit9, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_lit5)), 9);
	assert_int_equal(evaluate(BYTES(DW_OP_lit1, DW_OP_lit0, DW_OP_div)), -1);
	assert_int_equal(evaluate(BYTES(DW_OP_plus)), -1);
	assert_int_equal(evaluate(BYTES(DW_OP_breg3, 0)), -1);
	assert_int_equal(evaluate(BYTES(DW_OP_lit1, DW_OP_skip, 0xfc, 0xff)), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rules_come_from_any_section),
		cmocka_unit_test(a_cut_stack_says_why),
		cmocka_unit_test(a_hole_matters_only_where_a_rule_reads),
		cmocka_unit_test(a_sparse_copy_serves_if_it_has_the_words),
		cmocka_unit_test(words_that_a_stale_rule_chose_give_no_wrong_frame),
		cmocka_unit_test(a_walk_shares_its_rules_and_withdraws_stale_ones),
		cmocka_unit_test(states_are_remembered_across_an_epilogue),
		cmocka_unit_test(a_popped_frame_pointer_is_back_in_its_register),
		cmocka_unit_test(a_caller_may_need_any_saved_register),
		cmocka_unit_test(vfork_keeps_its_return_address_in_a_register),
		cmocka_unit_test(a_realigned_frame_is_found_by_expressions),
		cmocka_unit_test(a_signal_frame_is_known_by_its_rules),
		cmocka_unit_test(a_signal_frame_is_known_by_its_code_and_leads_to_another_stack),
		cmocka_unit_test(a_call_that_ends_its_function_belongs_to_it),
		cmocka_unit_test(a_coroutine_ends_at_its_planted_return_address),
		cmocka_unit_test(an_entry_without_rules_is_a_root),
		cmocka_unit_test(signed_return_addresses_are_stripped),
		cmocka_unit_test(every_instruction_of_an_x86_plt_without_rules),
		cmocka_unit_test(every_instruction_of_an_arm64_plt_without_rules),
		cmocka_unit_test(every_instruction_of_an_x86_function_without_rules),
		cmocka_unit_test(an_arm64_caller_without_rules),
		cmocka_unit_test(inference_does_not_run_on_into_the_next_function),
		cmocka_unit_test(a_frame_pointer_step_has_to_land_after_a_call),
		cmocka_unit_test(arm64_recovers_the_stack_pointer_after_a_frame_pointer_step),
		cmocka_unit_test(a_trampoline_is_known_by_its_code_or_by_its_place),
		cmocka_unit_test(damaged_rules_cut_the_stack),
		cmocka_unit_test(expressions_compute_and_stop_at_their_limits),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
