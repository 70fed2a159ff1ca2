// What the answer calls a function, and whose code it takes it for.
#include "unit.h"

#include "base/short_name.h"
#include "model/code_origin.h"

static void names_are_shortened_in_every_language(void **state)
{
	static const char *const names[][2] = {
		{ "parse", "parse" },
		{ "parse.part.0", "parse" },
		{ "parse.constprop.0.isra.0", "parse" },
		{ "parse.cold", "parse" },
		{ "main.coldStart", "main.coldStart" },
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "libz.so.1+0x4290", "libz.so.1+0x4290" },
		{ "[truncated]", "[truncated]" },
		{ "shop::Ledger<std::pair<int, long>, shop::Order>::rank", "shop::Ledger::rank" },
		{ "(anonymous namespace)::Parser::name[abi:cxx11]", "Parser::name" },
		{ "Grid<int>::operator<< <char>", "Grid::operator<<" },
		{ "Less<&Key::operator< >::operator()", "Less::operator()" },
		{ "Pool::run(int) const::{lambda(int&)#2}::operator()", "Pool::run::{lambda}" },
		{ "company::product::storage::detail::Table::insert",
		  "storage::detail::Table::insert" },
		{ "<app::Row<T> as core::cmp::Ord>::cmp", "app::Row::cmp" },
		{ "<&mut app::Row as core::fmt::Debug>::fmt", "app::Row::fmt" },
		{ "app::<impl app::Shape for Disc>::area", "app::Disc::area" },
		{ "app::sum::<fn(u8) -> u8>", "app::sum" },
		{ "app::main::{{closure}}::{{closure}}", "app::main::{closure}" },
		{ "example.com/shop/cart.(*Set[go.shape.int]).Add", "cart.(*Set).Add" },
		{ "main.Map[go.shape.struct { a/b.C }]", "main.Map" },
		{ "main.Server.handle", "main.Server.handle" },
		{ "java.util.Arrays.sort", "Arrays.sort" },
		{ "long com.shop.Cart.total(java.util.List, int)", "Cart.total" },
		{ "com.shop.Cart.<init>", "Cart.<init>" },
		{ "rank.<locals>.<genexpr>", "rank.<locals>.<genexpr>" },
		{ "py::Cart.total:/srv/shop.py", "Cart.total" },
		{ "block in <class:Cart>", "block in <class:Cart>" },
		{ "<top (required)>", "<top (required)>" },
		{ "<", "<" },
		{ "f<(", "f" },
		{ "", "" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		SCOPED(memory_release) char *name = short_name(names[i][0]);
		assert_string_equal(name, names[i][1]);
	}
}

static void folding_keeps_all_but_template_arguments(void **state)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	name_fold_templates(&text, "std::map<int, a<b> >::operator<(int) <a::B<T> as C>::f");
	assert_string_equal(buffer_text(&text), "std::map<>::operator<(int) <a::B<> as C>::f");
}

static void code_is_told_by_where_it_comes_from(void **state)
{
	static const struct {
		struct code_source source;
		enum code_origin origin;
	} cases[] = {
		{ { FRAME_NATIVE, "/usr/lib/db/bin/server", "scan" }, ORIGIN_OWN },
		{ { FRAME_NATIVE, "/opt/app/libapp.so", "scan" }, ORIGIN_OWN },
		{ { FRAME_NATIVE, "/usr/lib/libz.so.1", "deflate" }, ORIGIN_LIBRARY },
		{ { FRAME_NATIVE, "/usr/lib/libc.so.6", "read" }, ORIGIN_RUNTIME },
		{ { FRAME_NATIVE, "/app", "accumulate<int>", "/usr/include/c++/12/numeric" },
		  ORIGIN_RUNTIME },
		{ { FRAME_NATIVE, "/app", "<app::Row as core::cmp::Ord>::cmp" }, ORIGIN_OWN },
		{ { FRAME_NATIVE, "/app", "<&T as core::fmt::Debug>::fmt" }, ORIGIN_RUNTIME },
		{ { FRAME_NATIVE, "/app", "net/http.(*conn).serve" }, ORIGIN_RUNTIME },
		{ { FRAME_NATIVE, "/app", "network.Dial" }, ORIGIN_OWN },
		{ { FRAME_NATIVE, "/app", "x.org/y.F", "/root/go/pkg/mod/x.org/y/f.go" },
		  ORIGIN_LIBRARY },
		{ { FRAME_LANGUAGE, "[java]", "java.util.Arrays.sort" }, ORIGIN_RUNTIME },
		{ { FRAME_LANGUAGE, "[python]", "__init__", "/srv/app.py" }, ORIGIN_OWN },
		{ { FRAME_LANGUAGE, "[python]", "get", "/usr/lib/python3.11/queue.py" },
		  ORIGIN_LIBRARY },
		{ { FRAME_KERNEL, "[kernel.kallsyms]", "schedule" }, ORIGIN_NONE },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		if (code_origin(&cases[i].source) != cases[i].origin)
			fail_msg("%s", cases[i].source.function);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_are_shortened_in_every_language),
		cmocka_unit_test(folding_keeps_all_but_template_arguments),
		cmocka_unit_test(code_is_told_by_where_it_comes_from),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
