#include "unit.h"

#include "kernel/probe/markers.h"
#include "kernel/probe/syntax.h"

static void colons_keep_their_meanings_apart(void **state)
{
	SCOPED(probe_spec_deinit) struct probe_spec spec = { 0 };
	assert_succeeds(probe_spec_parse("g:e=ns::f@a.cc:3 n=p->a.b[2]:string +8(%di):u8", &spec));
	assert_string_equal(spec.group, "g");
	assert_string_equal(spec.event, "e");
	assert_string_equal(spec.function, "ns::f");
	assert_string_equal(spec.file, "a.cc");
	assert_int_equal(spec.line, 3);
	const struct probe_argument *path = &spec.arguments.items[0];
	assert_string_equal(path->variable, "p");
	assert_int_equal(path->steps.count, 3);
	assert_int_equal(path->steps.items[2].index, 2);
	assert_string_equal(path->type, "string");
	assert_null(spec.arguments.items[1].variable);
}

static void a_dot_does_not_always_mean_a_file(void **state)
{
	static const char *const functions[][2] = {
		{ "parse.isra.0:2", "parse.isra.0" },
		{ "main.work", "main.work" },
		{ "memcpy\\@GLIBC_2.14", "memcpy@GLIBC_2.14" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		SCOPED(probe_spec_deinit) struct probe_spec spec = { 0 };
		assert_succeeds(probe_spec_parse(functions[i][0], &spec));
		assert_string_equal(spec.function, functions[i][1]);
	}
}

static void assert_operands(enum arch arch, const char *operands, const char *expected, int skipped)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	assert_int_equal(marker_put_arguments(&text, arch, operands), skipped);
	assert_string_equal(buffer_text(&text), expected);
}

static void marker_operands(void **state)
{
	assert_operands(ARCH_X86_64, "-4@%r8d 1@%al 8@-16(%rbp) 2@$5 8@(%rax)",
			" arg1=%r8:s32 arg2=%ax:u8 arg3=-16(%bp):u64 arg4=\\5:u16 arg5=+0(%ax):u64",
			0);
	assert_operands(ARCH_X86_64, "8@x(%rip) 1@%ah 4@(%rax,%rbx,4) 8@%xmm0 8@%rsi",
			" arg5=%si:u64", 4);
	assert_operands(ARCH_ARM64, "-4@x1 8@[sp, 12] 4@7 8@[x0, x1]",
			" arg1=%x1:s32 arg2=+12(%sp):u64 arg3=\\7:u32", 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(colons_keep_their_meanings_apart),
		cmocka_unit_test(a_dot_does_not_always_mean_a_file),
		cmocka_unit_test(marker_operands),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
