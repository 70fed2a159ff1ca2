// HotSpot's frames on a made-up VM: at each instruction of a method, on both architectures.
#include "unit.h"

#include "../support/fake_hotspot.h"

enum {
	MEMORY_SIZE = 0x2000,
	NMETHOD = FAKE_CODE_HEAP + 8,
	CODE = NMETHOD + 0x60,
	INTERPRETER = NMETHOD + 8 * FAKE_SEGMENT,
	RETURN_ENTRY = INTERPRETER + 0x70,
	FRAME_SIZE = 32,
	// The interpreted caller's frame.
	CALLER_SP = FAKE_STACK + 64,
	CALLER_FP = CALLER_SP + 80,
	CALL_STUB_RETURN = INTERPRETER + 0x78,
	LINK = 30,
};

struct image {
	uint8_t bytes[MEMORY_SIZE];
	uint64_t free; // The next address past the code heap.
	uint64_t stack[32];
};

static void put(struct image *image, uint64_t address, uint64_t value, size_t size)
{
	memcpy(image->bytes + address - FAKE_BASE, &value, size);
}

static uint64_t add(struct image *image, const void *bytes, size_t size)
{
	uint64_t address = image->free;
	memcpy(image->bytes + address - FAKE_BASE, bytes, size);
	image->free += (size + 7) / 8 * 8;
	return address;
}

static uint64_t add_symbol(struct image *image, const char *text)
{
	char symbol[64] = { (char)strlen(text) };
	snprintf(symbol + 2, sizeof symbol - 2, "%s", text);
	return add(image, symbol, 2 + strlen(text));
}

// Its 8 bytes of bytecode lie on line 3, and from index 4 on line 5. Sets *bytecode.
static uint64_t add_method(struct image *image, const char *name, uint64_t *bytecode)
{
	uint64_t class_name = add_symbol(image, "shop/Cart");
	uint64_t klass = add(image, &class_name, 8);
	uint64_t pool[] = { klass, 2, add_symbol(image, name), add_symbol(image, "Cart.java") };
	uint64_t const_method[] = { add(image, pool, sizeof pool), 1 | 8 << 16 | 1ULL << 32, 5, 0,
				    3 | (4 << 3 | 2) << 8 };
	uint64_t address = add(image, const_method, sizeof const_method);
	*bytecode = address + 24;
	return add(image, &address, 8);
}

static void add_blob(struct image *image, uint64_t start, const char *name)
{
	uint64_t first = (start - FAKE_CODE_HEAP) / FAKE_SEGMENT;
	for (uint64_t i = 0; i < 8; i++)
		put(image, FAKE_SEGMENT_MAP + first + i, i, 1);
	put(image, start - 8, 1, 1);
	put(image, start, add(image, name, strlen(name) + 1), 8);
	put(image, start + 8, 8 * FAKE_SEGMENT - 8, 4);
	put(image, start + 24, start + 0x60, 8);
}

// Cart.total is compiled, with Cart.price inlined into it, and Cart.main calls it.
static void make_image(struct image *image, const void *code, size_t size, size_t prologue)
{
	*image = (struct image){ .free = FAKE_CODE_END };
	uint64_t bytecode;
	uint64_t methods[] = { add_method(image, "total", &bytecode),
			       add_method(image, "price", &bytecode) };
	uint64_t main_method = add_method(image, "main", &bytecode);
	add_blob(image, INTERPRETER, "Interpreter");
	add_blob(image, NMETHOD, "nmethod");
	memcpy(image->bytes + CODE - FAKE_BASE, code, size);
	put(image, NMETHOD + 12, prologue, 4);
	put(image, NMETHOD + 16, FRAME_SIZE / 8, 4);
	put(image, NMETHOD + 32, methods[0], 8);
	put(image, NMETHOD + 48, CODE + size - NMETHOD, 4);
	put(image, NMETHOD + 56, add(image, methods, sizeof methods) - NMETHOD, 4);
	put(image, NMETHOD + 64, add(image, (uint8_t[24]){ 0, 0, 1, 1, 1, 2, 6 }, 24), 8);
	put(image, NMETHOD + 52, add(image, (uint32_t[]){ size, 4 }, 8) - NMETHOD, 4);
	put(image, NMETHOD + 60, image->free - NMETHOD, 4);

	uint64_t *frame = image->stack + (CALLER_FP - FAKE_STACK) / 8;
	frame[-9] = frame[-8] = bytecode + 4;
	frame[-3] = main_method;
	frame[-2] = CALLER_SP;
	frame[-1] = CALLER_FP + 16;
	frame[0] = CALLER_FP + 32;
	frame[1] = CALL_STUB_RETURN;
	frame[5] = 0x400000;
}

struct instruction {
	uint8_t offset;
	uint8_t frame_bytes; // Between the stack pointer and the caller's, before it runs.
	bool saved_fp, saved_link, in_body;
};

static void describe_frames(struct fake_vm *fake, struct buffer *text)
{
	vector_for_each(word, &fake->frames) {
		struct language_frame frame = language_frame_unpack(*word);
		struct binary *java =
			function_table_binary(fake->process.functions, frame.function);
		if (java)
			buffer_printf(
				text, "%s:%u ",
				binary_language_function(java, language_offset(frame.function, 0))
					->name,
				frame.line);
	}
}

static void check_instruction(enum arch arch, struct image *image, struct instruction at,
			      const char *expected)
{
	struct fake_vm fake;
	fake_vm_init(&fake, arch, 17, image->bytes, sizeof image->bytes);
	fake.vm.call_stub_return = CALL_STUB_RETURN;
	uint64_t *below_caller = image->stack + (CALLER_SP - FAKE_STACK) / 8;
	below_caller[-1] = at.saved_link ? RETURN_ENTRY : 0;
	below_caller[-2] = at.saved_fp ? CALLER_FP : 0;
	struct thread_state state = { .segments = { { FAKE_STACK, (uint8_t *)image->stack,
						      sizeof image->stack } } };
	registers_set(&state.registers, LINK, at.saved_link ? 0 : RETURN_ENTRY);
	struct frame_step step = { .state = &state,
				   .pc = CODE + at.offset,
				   .sp = CALLER_SP - at.frame_bytes,
				   .fp = at.in_body ? 12345 : CALLER_FP };
	assert_int_equal(fake_vm_unwind(&fake, &step), STEP_DECLINED);
	assert_int_equal(step.pc, 0x400000);
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	describe_frames(&fake, &text);
	const char *found = buffer_text(&text);
	assert_string_equal(
		found + (text.size > strlen(expected) ? text.size - strlen(expected) : 0),
		expected);
	assert_true(at.in_body == (strstr(found, "price") != NULL));
	fake_vm_deinit(&fake);
}

static void check_method(enum arch arch, const void *code, size_t size, size_t prologue,
			 const struct instruction *instructions, size_t count)
{
	struct image image;
	make_image(&image, code, size, prologue);
	for (size_t i = 0; i < count; i++)
		check_instruction(arch, &image, instructions[i],
				  instructions[i].in_body ?
					  "shop.Cart.price:5 shop.Cart.total:3 shop.Cart.main:5 " :
					  " shop.Cart.main:5 ");
}

static void every_x86_instruction_leads_to_the_caller(void **unused)
{
	static const uint8_t code[] = {
		0x89, 0x84, 0x24, 0,	0xc0, 0xfe, 0xff, // mov [rsp - 0x14000], eax
		0x55, 0x48, 0x83, 0xec, 0x10, // push rbp; sub rsp, 16
		0x48, 0x31, 0xed, // xor rbp, rbp
		0x48, 0x83, 0xc4, 0x10, 0x5d, 0xc3, // add rsp, 16; pop rbp; ret
	};
	static const struct instruction instructions[] = {
		{ 0, 8, false, true },	      { 7, 8, false, true },  { 8, 16, true, true },
		{ 12, 32, true, true, true }, { 19, 16, true, true }, { 20, 8, false, true },
	};
	check_method(ARCH_X86_64, code, sizeof code, 12, instructions, ARRAY_SIZE(instructions));
}

static void every_arm64_instruction_leads_to_the_caller(void **unused)
{
	static const uint32_t code[] = {
		0xd503201f, // nop
		0xd10083ff, // sub sp, sp, #32
		0xa9017bfd, // stp x29, x30, [sp, #16]
		0x8b020020, // add x0, x1, x2
		0xa9417bfd, // ldp x29, x30, [sp, #16]
		0x910083ff, // add sp, sp, #32
		0xd65f03c0, // ret
	};
	static const struct instruction instructions[] = {
		{ 0, 0 }, { 4, 0 }, { 8, 32 }, { 12, 32, true, true, true }, { 20, 32 }, { 24, 0 },
	};
	check_method(ARCH_ARM64, code, sizeof code, 12, instructions, ARRAY_SIZE(instructions));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_x86_instruction_leads_to_the_caller),
		cmocka_unit_test(every_arm64_instruction_leads_to_the_caller),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
