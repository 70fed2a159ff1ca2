// The parsers and tables behind the names of functions.
#include "unit.h"

#include <fcntl.h>
#include <zlib.h>

#include "binary/demangle.h"
#include "binary/elf/decompress.h"
#include "binary/elf/elf_imports.h"
#include "binary/jit/jit_names.h"
#include "binary/kernel/kallsyms.h"
#include "binary/symbol_table.h"

static const char *name_of(const struct symbol *symbol)
{
	return symbol ? symbol->name : "nothing";
}

static struct kallsyms parse_kallsyms(const char *text, bool in_any_order)
{
	SCOPED(buffer_deinit) struct buffer bytes = { 0 };
	buffer_put_text(&bytes, text);
	struct kallsyms kallsyms;
	kallsyms_init(&kallsyms, &bytes, in_any_order);
	return kallsyms;
}

static const char kernel_list[] = "0000000000000000 A fixed_percpu_data\n"
				  "ffffffff81000000 T _text\n"
				  "ffffffff81000100 T memcpy\n"
				  "ffffffff81000100 T __memcpy\n"
				  "ffffffff81000200 t helper\n"
				  "ffffffff82000000 D some_data\n"
				  "ffffffffc0001000 t ext4_read\t[ext4]\n"
				  "ffffffffc0001800 t xfs_read\t[xfs]\n";

static void kallsyms_names_the_core_and_modules(void **state)
{
	SCOPED(kallsyms_deinit)
	struct kallsyms k = parse_kallsyms(kernel_list, false);
	assert_string_equal(name_of(kallsyms_find(&k, NULL, 0xffffffff810001ff)), "__memcpy");
	assert_string_equal(name_of(kallsyms_find(&k, NULL, 0xffffffff81000200)), "helper");
	assert_string_equal(name_of(kallsyms_find(&k, NULL, 0xffffffff82000000)), "nothing");
	assert_string_equal(name_of(kallsyms_find(&k, NULL, 0xffffffffc0001810)), "xfs_read");
	assert_string_equal(name_of(kallsyms_find(&k, "[ext4]", 0xffffffffc0001010)), "ext4_read");
	assert_string_equal(name_of(kallsyms_find(&k, "[xfs]", 0xffffffffc0001010)), "nothing");
}

static void kallsyms_of_another_boot_is_moved_and_loses_its_modules(void **state)
{
	SCOPED(kallsyms_deinit)
	struct kallsyms k = parse_kallsyms(kernel_list, false);
	kallsyms_anchor(&k, "_text", 0xffffffff9a000000);
	assert_string_equal(name_of(kallsyms_find(&k, NULL, 0xffffffff9a000210)), "helper");
	assert_string_equal(name_of(kallsyms_find(&k, "[ext4]", 0xffffffffc0001010)), "nothing");
}

static void kallsyms_reads_the_same_however_it_was_saved(void **state)
{
	static const char *const texts[] = {
		"1a00 T _text\n1a00 T main\n1b00 t hot\n1c00 T _etext\n",
		"\xef\xbb\xbf"
		"0x1C00 T _etext\r\n\r\n  1B00 t hot \r\njunk\r\n1A00 T main\r\n1A00 T _text",
	};
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		SCOPED(kallsyms_deinit)
		struct kallsyms k = parse_kallsyms(texts[i], true);
		assert_string_equal(name_of(kallsyms_find(&k, NULL, 0x1a10)), "main");
		assert_string_equal(name_of(kallsyms_find(&k, NULL, 0x1bff)), "hot");
	}
}

static void kallsyms_knows_hidden_addresses(void **state)
{
	SCOPED(kallsyms_deinit)
	struct kallsyms k = parse_kallsyms("0000 T _text\n0000 t a\n", false);
	assert_true(k.hidden);
	assert_null(kallsyms_find(&k, NULL, 0));
}

static void aliases_are_chosen_as_perf_does(void **state)
{
	SCOPED(symbol_table_deinit) struct symbol_table table = { 0 };
	symbol_table_add(&table, (struct symbol){ 300, 100, "short" }, BINDING_LOCAL, false);
	symbol_table_add(&table, (struct symbol){ 300, 100, "longer" }, BINDING_LOCAL, false);
	symbol_table_add(&table, (struct symbol){ 310, 10, "inner" }, BINDING_LOCAL, false);
	symbol_table_add(&table, (struct symbol){ 100, 10, "weak" }, BINDING_WEAK, false);
	symbol_table_add(&table, (struct symbol){ 100, 10, "__local" }, BINDING_LOCAL, false);
	symbol_table_add(&table, (struct symbol){ 200, 10, "__libc_malloc" }, BINDING_GLOBAL,
			 false);
	symbol_table_add(&table, (struct symbol){ 200, 10, "malloc" }, BINDING_GLOBAL, false);
	symbol_table_finish(&table, false);
	assert_string_equal(name_of(symbol_table_find(&table, 99)), "nothing");
	assert_string_equal(name_of(symbol_table_find(&table, 109)), "__local");
	assert_string_equal(name_of(symbol_table_find(&table, 110)), "nothing");
	assert_string_equal(name_of(symbol_table_find(&table, 200)), "malloc");
	assert_string_equal(name_of(symbol_table_find(&table, 315)), "inner");
	assert_string_equal(name_of(symbol_table_find(&table, 350)), "longer");
}

static void a_stub_and_its_slot_are_named_after_their_import(void **state)
{
	SCOPED(fd_release) int fd = open("fuzz/seeds/elf/library", O_RDONLY | O_CLOEXEC);
	SCOPED(elf_file_release) struct elf_file *file = NULL;
	assert_succeeds(elf_file_create(fd, "library", false, &file));
	SCOPED(imports_deinit) struct imports imports = { 0 };
	imports_init(&imports, file, &(struct symbol_table){ 0 });
	uint64_t plt = elf_file_section(file, ".plt")->header.sh_offset;
	uint64_t got = elf_file_section(file, ".got.plt")->header.sh_addr;
	assert_string_equal(name_of(symbol_table_find(&imports.stubs, plt + 15)), ".plt");
	assert_string_equal(name_of(symbol_table_find(&imports.stubs, plt + 16)), "puts@plt");
	assert_string_equal(id_map_get(&imports.slots, got + 24), "puts");
	struct address_range stubs = elf_stub_range(file);
	assert_in_range(plt + 16, stubs.start, stubs.start + stubs.size - 1);
}

static void symbols_are_found_whatever_their_order_and_spread(void **state)
{
	enum { COUNT = 5000 };
	for (unsigned unused_bits = 0; unused_bits < 48; unused_bits += 9) {
		SCOPED(symbol_table_deinit) struct symbol_table table = { 0 };
		for (uint64_t i = 0; i < COUNT; i++)
			symbol_table_add(&table,
					 (struct symbol){ hash_mix(1, i) >> unused_bits, 1, "" },
					 BINDING_LOCAL, false);
		symbol_table_finish(&table, false);
		for (uint64_t i = 0; i < COUNT; i++)
			assert_non_null(symbol_table_find(&table, hash_mix(1, i) >> unused_bits));
	}
}

static void an_endless_name_is_cut(void **state)
{
	enum { SIZE = 1 << 20 };
	SCOPED(memory_release) char *text = memset(memory_alloc(SIZE, 1), 'x', SIZE);
	SCOPED(arena_deinit) struct arena arena = { 0 };
	struct symbol_section section = { .strings = cursor_make(text, SIZE, false) };
	symbol_section_copy_names(&section, &arena);
	assert_in_range(strlen(symbol_section_name(&section, &(GElf_Sym){ .st_name = 1 })), 1,
			SIZE / 8);
	assert_string_equal(symbol_section_name(&section, &(GElf_Sym){ .st_name = SIZE }), "");
}

static void the_log_agrees_with_a_plain_search(void **state)
{
	SCOPED(symbol_log_deinit) struct symbol_log log = { 0 };
	struct symbol symbols[300];
	uint64_t random = 1;
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		random = hash_mix(random, i);
		symbols[i] =
			(struct symbol){ random % 100000, 1 + (random >> 32) % (1 << i % 14), "" };
		symbol_log_add(&log, &symbols[i]);
	}
	for (uint64_t offset = 0; offset < 110000; offset += 7) {
		uint64_t due = 0;
		for (size_t i = 0; i < ARRAY_SIZE(symbols); i++)
			due = offset - symbols[i].start < symbols[i].size ? i + 1 : due;
		const struct logged_symbol *found = symbol_log_find(&log, offset);
		assert_int_equal(found ? found->serial : 0, due);
	}
}

static void a_perf_map_takes_any_spelling_and_its_last_word_on_an_address(void **state)
{
	SCOPED(jit_names_deinit) struct jit_names names = { 0 };
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	buffer_put_text(&text,
			"\xef\xbb\xbf"
			"0x7F00 0x20 JS:*old one\r\n\r\nnonsense\n8000 10\n7f10 a0 new (int)");
	jit_names_read_map(&names, &text);
	assert_string_equal(name_of(jit_names_symbol(&names, 0x7f0f)), "JS:*old one");
	assert_string_equal(name_of(jit_names_symbol(&names, 0x7f10)), "new (int)");
	assert_string_equal(name_of(jit_names_symbol(&names, 0x8000)), "nothing");
}

static void put_record(struct buffer *dump, uint32_t type, uint64_t time_ns, const uint64_t *words,
		       size_t count, const char *tail, size_t tail_size)
{
	buffer_put_u32(dump, type);
	buffer_put_u32(dump, 16 + 8 * count + tail_size);
	buffer_put_u64(dump, time_ns);
	buffer_put(dump, words, 8 * count);
	buffer_put(dump, tail, tail_size);
}

static struct buffer make_jitdump(void)
{
	struct buffer dump = { 0 };
	buffer_put(&dump, (const uint32_t[10]){ 0x4a695444, 1, 40 }, 40);
	put_record(&dump, 2, 100, (const uint64_t[]){ 0x5000, 1, 0x5002, 42 }, 4, "a.js", 5);
	put_record(&dump, 0, 100, (const uint64_t[]){ 0, 0, 0x5000, 4, 1 }, 5, "first\0code", 10);
	put_record(&dump, 1, 200, (const uint64_t[]){ 0, 0, 0x5000, 0x6000, 4, 1 }, 6, "", 0);
	put_record(&dump, 0, 300, (const uint64_t[]){ 0, 0, 0x5000, 4, 2 }, 5, "second\0CODE", 11);
	return dump;
}

static const char *name_at(const struct jit_names *names, uint64_t address, uint64_t time_ns)
{
	return name_of(jit_names_symbol(names, jit_names_offset(names, address, time_ns)));
}

static void a_jitdump_tells_what_was_where_when_even_if_it_comes_bytewise(void **state)
{
	SCOPED(jit_names_deinit) struct jit_names names = { 0 };
	SCOPED(buffer_deinit) struct buffer dump = make_jitdump();
	uint64_t position = 0;
	for (size_t size = 0; size <= dump.size; size++)
		assert_succeeds(jit_names_read_dump(&names, dump.bytes, size, &position));
	assert_string_equal(name_at(&names, 0x5003, 150), "first");
	assert_string_equal(name_at(&names, 0x6003, 250), "first");
	assert_string_equal(name_at(&names, 0x5003, 350), "second");
	assert_string_equal(name_at(&names, 0x5004, 350), "nothing");

	uint64_t moved = jit_names_offset(&names, 0x6003, 250);
	assert_int_equal(jit_names_address(&names, moved), 0x6003);
	assert_int_equal(jit_names_line(&names, moved)->line, 42);
	assert_string_equal(jit_names_line(&names, moved)->file, "a.js");
	assert_memory_equal(dump.bytes + jit_names_function(&names, moved)->code_position, "code",
			    4);
}

static void a_damaged_jitdump_is_refused(void **state)
{
	SCOPED(jit_names_deinit) struct jit_names names = { 0 };
	SCOPED(buffer_deinit) struct buffer dump = make_jitdump();
	uint64_t position = 0;
	assert_fails_with(jit_names_read_dump(&names, dump.bytes + 1, 50, &position),
			  "not a jitdump");
	dump.bytes[44] = 0;
	assert_fails_with(jit_names_read_dump(&names, dump.bytes, dump.size, &position),
			  "size of 0");
}

static void check_demangled(const char *name, const char *due)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	assert_int_equal(demangle(name, &text), *due != '\0');
	assert_string_equal(buffer_text(&text), due);
}

static void names_are_demangled(void **state)
{
	check_demangled("_ZN5space6Widget4drawEi", "space::Widget::draw");
	check_demangled("_ZNSt6vectorIiSaIiEE5clearEv@plt",
			"std::vector<int, std::allocator<int> >::clear@plt");
	check_demangled("_ZN4core3ptr13drop_in_place17h1b2c3d4e5f607182E",
			"core::ptr::drop_in_place");
	check_demangled("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar");
	check_demangled("_Zombie", "");
	check_demangled("main", "");
}

static void a_name_that_doubles_with_each_argument_is_left_alone(void **state)
{
	SCOPED(buffer_deinit) struct buffer name = { 0 };
	buffer_put_text(&name, "_Z1fI1pIiiE");
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
		buffer_printf(&name, "S0_IS%c_S%c_E", *digit, *digit);
	buffer_put_text(&name, "Evv");
	check_demangled(buffer_text(&name), "");
}

static void decompression_stops_at_its_limit(void **state)
{
	enum { PLAIN_SIZE = 2 * SIZE_ALWAYS_ALLOWED };
	SCOPED(memory_release) uint8_t *zeroes = memory_alloc(PLAIN_SIZE, 1);
	static uint8_t packed[PLAIN_SIZE / 100];
	uLongf size = sizeof packed;
	SCOPED(buffer_deinit) struct buffer out = { 0 };
	assert_int_equal(compress2(packed, &size, zeroes, PLAIN_SIZE, 4), Z_OK);
	assert_fails_with(decompress(packed, size, 0, &out), "past the limit");
	assert_fails_with(decompress(packed, size, UINT64_MAX, &out), "past the limit");
	assert_fails_with(decompress(packed, 100, 0, &out), "damaged");
	assert_int_equal(compress(packed, &size, zeroes, 100000), Z_OK);
	assert_succeeds(decompress(packed, size, 10, &out));
	assert_int_equal(out.size, 100000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(kallsyms_names_the_core_and_modules),
		cmocka_unit_test(kallsyms_of_another_boot_is_moved_and_loses_its_modules),
		cmocka_unit_test(kallsyms_reads_the_same_however_it_was_saved),
		cmocka_unit_test(kallsyms_knows_hidden_addresses),
		cmocka_unit_test(aliases_are_chosen_as_perf_does),
		cmocka_unit_test(a_stub_and_its_slot_are_named_after_their_import),
		cmocka_unit_test(symbols_are_found_whatever_their_order_and_spread),
		cmocka_unit_test(an_endless_name_is_cut),
		cmocka_unit_test(the_log_agrees_with_a_plain_search),
		cmocka_unit_test(a_perf_map_takes_any_spelling_and_its_last_word_on_an_address),
		cmocka_unit_test(a_jitdump_tells_what_was_where_when_even_if_it_comes_bytewise),
		cmocka_unit_test(a_damaged_jitdump_is_refused),
		cmocka_unit_test(names_are_demangled),
		cmocka_unit_test(a_name_that_doubles_with_each_argument_is_left_alone),
		cmocka_unit_test(decompression_stops_at_its_limit),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
