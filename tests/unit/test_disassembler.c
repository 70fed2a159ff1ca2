#include "unit.h"

#include <inttypes.h>

#include "base/text.h"
#include "binary/code/disassembler.h"

enum { ADDRESS = 0x1000 };

struct example {
	const char *hex, *text;
	enum flow flow;
	uint64_t data_address;
	const char *newer_name; // The mnemonic that a newer capstone may give in place of `text`.
};

static struct disassembler *create(enum arch arch, bool intel_syntax)
{
	struct disassembler *disassembler = NULL;
	assert_succeeds(disassembler_create(arch, intel_syntax, &disassembler));
	return disassembler;
}

static void check(enum arch arch, bool intel_syntax, const struct example *example)
{
	SCOPED(disassembler_release) struct disassembler *disassembler = create(arch, intel_syntax);
	for (; example->hex; example++) {
		uint8_t bytes[32] = { 0 };
		size_t size = 0;
		SCOPED(memory_release) char *hex = string_copy(example->hex);
		char *rest = hex;
		for (uint64_t byte; text_take_hex(&rest, &byte);)
			bytes[size++] = (uint8_t)byte;
		struct instruction got;
		disassembler_decode(disassembler, bytes, sizeof bytes, ADDRESS, &got);
		SCOPED(buffer_deinit) struct buffer text = { 0 };
		buffer_printf(&text, "%s%s%s", got.mnemonic, *got.operands || got.target ? " " : "",
			      got.operands);
		if (got.target)
			buffer_printf(&text, "<%" PRIx64 ">", got.target);
		if (!example->newer_name || strcmp(got.mnemonic, example->newer_name) != 0)
			assert_string_equal(buffer_text(&text), example->text);
		assert_int_equal(got.size, size);
		assert_int_equal(got.flow, example->flow);
		assert_int_equal(got.data_address, example->data_address);
	}
}

static void x86_reads_as_objdump_has_it(void **state)
{
	check(ARCH_X86_64, false,
	      (const struct example[]){
		      { "48 0f af c1", "imul %rcx,%rax" },
		      { "c7 00 10 00 00 00", "movl $0x10,(%rax)" },
		      { "d3 20", "shll %cl,(%rax)" },
		      { "48 b9 2d 7f 95 4c 2d f4 51 58", "movabs $0x5851f42d4c957f2d,%rcx" },
		      { "f3 0f 1e fa", "endbr64" },
		      { "75 f2", "jne <ff4>", FLOW_JUMP },
		      { "f2 e9 10 00 00 00", "bnd jmp <1016>", FLOW_JUMP },
		      { "ff e0", "jmp *%rax", FLOW_JUMP },
		      { "e8 00 01 00 00", "call <1105>", FLOW_CALL },
		      { "ff 15 10 00 00 00", "call *0x10(%rip)", FLOW_CALL, 0x1016 },
		      { "c3", "ret", FLOW_RETURN },
		      { 0 },
	      });
}

static void x86_extensions_are_named_or_keep_step(void **state)
{
	check(ARCH_X86_64, false,
	      (const struct example[]){
		      { "c5 fb 93 c0", "kmovd %k0,%eax" },
		      { "c4 e1 f9 98 c8", "kortestd %k0,%k1" },
		      { "62 f3 7d 20 3f 47 01 00", "vpcmpeqb 0x20(%rdi),%ymm16,%k0" },
		      { "62 b2 66 21 26 c3", "vptestnmb %ymm19,%ymm19,%k0{%k1}" },
		      { "62 e3 75 20 25 64 17 ff de",
			"vpternlogd $0xde,-0x20(%rdi,%rdx,1),%ymm17,%ymm20" },
		      { "0f 01 ee", ".byte 0x0f,0x01,0xee", .newer_name = "rdpkru" },
		      { "c4 e2 7b 4b 04 08", ".byte 0xc4,0xe2,0x7b,0x4b,0x04,0x08",
			.newer_name = "tileloadd" },
		      { "62 f5 7c 48 58 48 01", ".byte 0x62,0xf5,0x7c,0x48,0x58,0x48,0x01",
			.newer_name = "vaddph" },
		      { "06", ".byte 0x06" },
		      { 0 },
	      });
}

static void x86_has_intel_syntax(void **state)
{
	check(ARCH_X86_64, true,
	      (const struct example[]){
		      { "48 0f af c1", "imul rax,rcx" },
		      { "ff 15 10 00 00 00", "call qword ptr [rip + 0x10]", FLOW_CALL, 0x1016 },
		      { "62 f3 7d 20 3f 47 01 00", "vpcmpeqb k0,ymm16,[rdi+0x20]" },
		      { 0 },
	      });
}

static void arm64_has_targets_and_atomics(void **state)
{
	check(ARCH_ARM64, false,
	      (const struct example[]){
		      { "00 7c 01 9b", "mul x0, x0, x1" },
		      { "c1 ff ff 54", "b.ne <ff8>", FLOW_JUMP },
		      { "40 00 18 36", "tbz w0, #3, <1008>", FLOW_JUMP },
		      { "04 00 00 94", "bl <1010>", FLOW_CALL },
		      { "20 00 3f d6", "blr x1", FLOW_CALL },
		      { "c0 03 5f d6", "ret", FLOW_RETURN },
		      { "3f 23 03 d5", "paciasp" },
		      { "41 7c e0 88", "casa w0, w1, [x2]" },
		      { "20 00 e0 f8", "ldaddal x0, x0, [x1]" },
		      { "e0 e3 18 25", ".inst 0x2518e3e0", .newer_name = "ptrue" },
		      { 0 },
	      });
}

static void any_bytes_are_stepped_through(void **state)
{
	static const enum arch architectures[] = { ARCH_X86_64, ARCH_X86, ARCH_ARM64 };
	uint64_t seed = 1;
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++) {
		SCOPED(disassembler_release)
		struct disassembler *disassembler = create(architectures[i], false);
		for (uint64_t round = 0; round < 50000; round++) {
			uint64_t random[2];
			random[0] = seed = hash_mix(seed, round);
			random[1] = hash_mix(seed, seed);
			size_t size = 1 + round % sizeof random;
			SCOPED(memory_release) uint8_t *bytes = memory_copy(random, size);
			struct instruction got;
			disassembler_decode(disassembler, bytes, size, ADDRESS, &got);
			assert_in_range(got.size, 1, size);
			assert_true(*got.mnemonic && text_is_printable(got.operands));
		}
	}
}

static void other_architectures_are_refused(void **state)
{
	struct disassembler *disassembler = NULL;
	assert_fails_with(disassembler_create(ARCH_OTHER, false, &disassembler), "x86 and arm64");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(x86_reads_as_objdump_has_it),
		cmocka_unit_test(x86_extensions_are_named_or_keep_step),
		cmocka_unit_test(x86_has_intel_syntax),
		cmocka_unit_test(arm64_has_targets_and_atomics),
		cmocka_unit_test(any_bytes_are_stepped_through),
		cmocka_unit_test(other_architectures_are_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
