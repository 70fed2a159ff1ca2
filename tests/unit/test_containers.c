#include "unit.h"

#include "base/containers/id_map.h"
#include "base/containers/string_table.h"
#include "base/cursor.h"
#include "base/text.h"

static void id_map_agrees_with_an_array(void **state)
{
	enum { KEYS = 500 };
	uint64_t expected[KEYS] = { 0 };
	SCOPED(id_map_deinit) struct id_map map = { 0 };
	unsigned seed = 1;
	for (uint64_t step = 1; step < 50000; step++) {
		uint64_t key = rand_r(&seed) % KEYS;
		const struct id_entry *entry = id_map_find(&map, key);
		assert_int_equal(entry ? entry->number : 0, expected[key]);
		expected[key] = rand_r(&seed) % 2 ? step : 0;
		if (expected[key])
			id_map_put(&map, key)->number = step;
		else
			id_map_remove(&map, key);
	}
	size_t walked = 0;
	id_map_for_each(entry, &map) {
		assert_int_equal(entry->number, expected[entry->key]);
		walked++;
	}
	assert_int_equal(walked, map.count);
}

static void equal_strings_are_stored_once(void **state)
{
	SCOPED(string_table_deinit) struct string_table table = { 0 };
	for (unsigned i = 0; i < 6000; i++) {
		char text[16];
		snprintf(text, sizeof text, "name%u", i % 3000);
		assert_int_equal(string_table_id(&table, text), i % 3000);
		assert_string_equal(table.strings.items[i % 3000], text);
	}
}

static void a_cursor_stays_failed(void **state)
{
	const uint8_t bytes[] = { 1, 2, 3, 4, 5 };
	struct cursor cursor = cursor_make(bytes, sizeof bytes, false);
	assert_null(cursor_take(&cursor, UINT64_C(1) << 61, 8)); // The product wraps to 0.
	assert_int_equal(cursor_u8(&cursor), 0);
	assert_true(cursor.failed);

	cursor = cursor_make("abc", 3, false);
	assert_string_equal(cursor_string(&cursor), "");
	assert_true(cursor.failed);
}

static void leb128_round_trips(void **state)
{
	SCOPED(buffer_deinit) struct buffer buffer = { 0 };
	buffer_put_uleb(&buffer, UINT64_MAX);
	buffer_put(&buffer, "\xc0\xbb\x78", 3);
	struct cursor cursor = cursor_make(buffer.bytes, buffer.size, false);
	assert_true(cursor_uleb(&cursor) == UINT64_MAX);
	assert_true(cursor_sleb(&cursor) == -123456);
	assert_int_equal(cursor.left, 0);
}

static void check_lines(const char *bytes, size_t size)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	buffer_put(&text, bytes, size);
	struct lines lines = lines_make(&text);
	assert_string_equal(lines_next(&lines), "a b");
	assert_string_equal(lines_next(&lines), "c");
	assert_int_equal(lines.number, 3);
	assert_null(lines_next(&lines));
}
#define CHECK_LINES(literal) check_lines(literal, sizeof(literal) - 1)

static void lines_are_the_same_however_saved(void **state)
{
	CHECK_LINES("a b\n\nc");
	CHECK_LINES("\xef\xbb\xbf a b \r\n\t\r\nc\r\n");
	CHECK_LINES("a b\r\rc\r");
	CHECK_LINES("\xff\xfe"
		    "a\0 \0b\0\n\0\n\0c\0");
}

static void control_characters_are_not_printed(void **state)
{
	SCOPED(buffer_deinit) struct buffer out = { 0 };
	text_put_printable(&out, "é\033[2J\n\xff\xc2\x9b\xed\xa0\x80");
	assert_string_equal(buffer_text(&out), "é\\x1b[2J\\x0a\\xff\\xc2\\x9b\\xed\\xa0\\x80");
}

static void shell_words_are_quoted(void **state)
{
	SCOPED(buffer_deinit) struct buffer out = { 0 };
	text_put_shell_word(&out, "a/b.c");
	text_put_shell_word(&out, "it's");
	text_put_shell_word(&out, "");
	assert_string_equal(buffer_text(&out), "a/b.c 'it'\\''s' ''");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(id_map_agrees_with_an_array),
		cmocka_unit_test(equal_strings_are_stored_once),
		cmocka_unit_test(a_cursor_stays_failed),
		cmocka_unit_test(leb128_round_trips),
		cmocka_unit_test(lines_are_the_same_however_saved),
		cmocka_unit_test(control_characters_are_not_printed),
		cmocka_unit_test(shell_words_are_quoted),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
