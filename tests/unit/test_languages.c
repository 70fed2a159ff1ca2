#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "model/language_frames.h"
#include "runtime/python/code.h"
#include "runtime/python/python.h"
#include "runtime/python/walker.h"

#include "../support/host_walker.h"

// A process of CPython 3.13, whose objects each have 0x200 bytes.
enum { RUNTIME = FAKE_MEMORY, INTERPRETER = RUNTIME + 0x1000, GIL = INTERPRETER + 0x4000 };
enum { THREADS = GIL + 0x200, OBJECTS = THREADS + 0x400, C_STACK = OBJECTS + 0x4000 };
enum { MEMORY_END = C_STACK + 0x1000, LOOP = 0x1000, TLS = 0x7000000 };

struct world {
	struct walker_host host;
	struct python_layout at;
	uint64_t next_object;
	uint8_t memory[MEMORY_END - FAKE_MEMORY];
	struct buffer text;
};

static void put(struct world *w, uint64_t address, uint64_t value)
{
	memcpy(w->memory + (address - FAKE_MEMORY), &value, sizeof value);
}

static uint64_t allocate(struct world *w)
{
	return (w->next_object += 0x200) - 0x200;
}

static uint64_t make_string(struct world *w, const char *text)
{
	uint64_t string = allocate(w);
	put(w, string + w->at.string_length, strlen(text));
	put(w, string + w->at.string_hash, hash_bytes(text, strlen(text)));
	put(w, string + w->at.string_state, (1 | 8 | 16) << w->at.string_kind_bit);
	memcpy(w->memory + (string + w->at.string_ascii_data - FAKE_MEMORY), text, strlen(text));
	return string;
}

// Its code begins at line 10, and it stands on line 12.
static uint64_t make_frame(struct world *w, const char *name, uint64_t caller)
{
	uint64_t frame = allocate(w), code = allocate(w), lines = allocate(w);
	uint64_t string = make_string(w, name);
	put(w, code + w->at.code_first_line, 10);
	put(w, code + w->at.code_name, string);
	put(w, code + w->at.code_qualname, string);
	put(w, code + w->at.code_file, make_string(w, "/srv/app.py"));
	put(w, code + w->at.code_lines, lines);
	put(w, lines + w->at.bytes_size, 3);
	put(w, lines + w->at.bytes_data, 0x80 | 12 << 3);
	put(w, frame + w->at.frame_code, code);
	put(w, frame + w->at.frame_position, code + w->at.code_bytecode);
	put(w, frame + w->at.frame_previous, caller);
	return frame;
}

static uint64_t make_shim(struct world *w, size_t native_index, uint64_t caller)
{
	uint64_t frame = C_STACK + 0x100 * native_index + 0x10;
	put(w, frame + w->at.frame_previous, caller);
	put(w, frame + w->at.frame_owner, w->at.shim_owner);
	return frame;
}

// The sampled thread is the second of two, and the first has the GIL.
static int set_up(void **state)
{
	const struct python_version *version = python_versions;
	while (version->minor != 13)
		version++;
	struct world *w = *state = NEW(struct world);
	w->at = version->layout;
	w->next_object = OBJECTS;
	fake_process_init(&w->host, &python_runtime, w->memory, sizeof w->memory);
	python_set_up(&w->host.process, (struct python_config){ RUNTIME, 13, .layout = w->at },
		      LOOP, 1);
	w->host.state.tls = TLS;
	put(w, RUNTIME + w->at.runtime_interpreters, INTERPRETER);
	put(w, INTERPRETER + w->at.interpreter_gil, GIL);
	put(w, INTERPRETER + w->at.interpreter_threads, THREADS);
	put(w, GIL + w->at.gil_locked, 1);
	put(w, GIL + w->at.gil_holder, THREADS);
	put(w, THREADS + w->at.thread_id, 2 * TLS);
	put(w, THREADS + w->at.thread_frame, make_frame(w, "other", 0));
	put(w, THREADS + w->at.thread_next, THREADS + 0x200);
	put(w, THREADS + 0x200 + w->at.thread_id, TLS);
	return 0;
}

static int tear_down(void **state)
{
	struct world *w = *state;
	fake_process_deinit(&w->host);
	buffer_deinit(&w->text);
	free(w);
	return 0;
}

static void sample(struct world *w, uint64_t frame)
{
	put(w, THREADS + 0x200 + w->at.thread_frame, frame);
	fake_process_walk(&w->host);
}

// Names the last sample, and shows it among five native frames, of which 1 and 3 are the loop.
static struct runtime_stack show(struct world *w)
{
	enum { DEPTH = 5 };
	uint64_t addresses[DEPTH] = { 1, LOOP, 2, LOOP, 3 }, pointers[DEPTH];
	struct frame native[DEPTH];
	for (size_t i = 0; i < DEPTH; i++) {
		pointers[i] = C_STACK + 0x100 * i;
		native[i] = (struct frame){ addresses[i], i, .cpumode = PERF_RECORD_MISC_USER };
	}
	struct runtime_stack named = fake_process_name(
		&w->host, (struct native_frames){ addresses, pointers, DEPTH, DEPTH });
	struct word_array words = { (const uint8_t *)w->host.frames.items, w->host.frames.count };
	struct frame_chooser chooser = { FRAMES_ALL, w->host.process.functions };
	SCOPED(vector_release) frame_vector room = { 0 };
	struct stack stack =
		frames_choose(&chooser, (struct stack){ native, DEPTH }, &words, &room);
	w->text.size = 0;
	for (const struct frame *frame = stack.frames; frame < stack.frames + stack.depth;
	     frame++) {
		const struct source_place *place;
		if (frame_kind(frame) == FRAME_LANGUAGE &&
		    binary_find_places(frame->binary, frame->offset, true, &place))
			buffer_printf(&w->text, "%s:%u ", place->function, place->line);
		else
			buffer_printf(&w->text, "%u ", (unsigned)frame->offset);
	}
	return named;
}

static void frames_take_the_place_of_the_loop_that_runs_them(void **state)
{
	struct world *w = *state;
	uint64_t outer = make_frame(w, "b", make_frame(w, "a", make_shim(w, 3, 0)));
	w->host.state.argument = GIL + 40;
	sample(w, make_frame(w, "c", make_shim(w, 1, outer)));
	struct runtime_stack stack = show(w);
	assert_string_equal(buffer_text(&w->text), "0 app.c:12 2 app.b:12 app.a:12 4 ");
	assert_int_equal(stack.end, LANGUAGE_WHOLE);
	assert_true(stack.waits_for_gil && !stack.holds_gil);
}

static void a_name_outlasts_its_memory_only_by_a_snapshot(void **state)
{
	struct world *w = *state;
	for (int has_snapshots = 0; has_snapshots < 2; has_snapshots++) {
		w->next_object = OBJECTS + 0x1000;
		sample(w, make_frame(w, "old", make_shim(w, 1, 0)));
		w->next_object = OBJECTS + 0x1000;
		make_frame(w, "new", 0);
		w->host.snapshots.size *= has_snapshots;
		assert_int_equal(show(w).end, has_snapshots ? LANGUAGE_WHOLE : LANGUAGE_GONE);
		assert_string_equal(buffer_text(&w->text),
				    has_snapshots ? "0 app.old:12 2 3 4 " : "0 [unknown]:0 2 3 4 ");
	}
}

static void a_chain_that_breaks_or_loops_says_so(void **state)
{
	struct world *w = *state;
	uint64_t frame = make_frame(w, "a", MEMORY_END);
	sample(w, frame);
	assert_int_equal(show(w).end, LANGUAGE_UNREADABLE);
	assert_string_equal(buffer_text(&w->text), "0 app.a:12 [unknown]:0 2 3 4 ");
	put(w, frame + w->at.frame_previous, frame);
	sample(w, frame);
	assert_int_equal(show(w).end, LANGUAGE_UNREADABLE);
	assert_string_equal(buffer_text(&w->text), "0 [unknown]:0 1 2 3 4 ");
	sample(w, make_frame(w, "suspended", 0));
	assert_int_equal(show(w).end, LANGUAGE_UNREADABLE);
}

static void lines_come_from_each_versions_table(void **state)
{
	// Each has line 11 for the first four bytes of code, and line 9 for the next four.
	static const struct {
		unsigned minor;
		uint8_t size, bytes[8];
	} tables[] = {
		{ 9, 4, { 0, 1, 4, 0xfe } },
		{ 10, 4, { 4, 1, 4, 0xfe } },
		{ 11, 5, { 0x80 | 11 << 3 | 1, 0, 0, 0x80 | 13 << 3 | 1, 5 } },
	};
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		struct cursor table = cursor_make(tables[i].bytes, tables[i].size, false);
		for (int offset = -2; offset < 8; offset += 2)
			assert_int_equal(python_line_at(tables[i].minor, table, 10, offset),
					 offset < 0 ? 10 :
					 offset < 4 ? 11 :
						      9);
	}
}

static void a_module_is_named_by_its_path(void **state)
{
	static const struct {
		const char *path, *name;
		bool is_library;
	} cases[] = {
		{ "/usr/lib/python3.11/json/decoder.py", "json.decoder", true },
		{ "/v/lib/python3.13t/site-packages/a/b/__init__.py", "a.b", true },
		{ "<frozen importlib._bootstrap>", "importlib._bootstrap", true },
		{ "/srv/shop/__init__.py", "shop" },
		{ "/usr/bin/tool", "tool" },
		{ "<string>", "" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		SCOPED(buffer_deinit) struct buffer name = { 0 };
		assert_int_equal(python_module_name(NULL, cases[i].path, &name),
				 cases[i].is_library);
		assert_string_equal(buffer_text(&name), cases[i].name);
	}
}

static void reads_of_a_process_are_cached_and_bounded(void **state)
{
	SCOPED(memory_release) struct memory_cache *cache = memory_cache_create();
	struct target_memory memory = { getpid(), getpid(), 1, cache, .reads_left = 2 };
	static _Alignas(16) volatile uint16_t text[] = { 0xe4, 0xd83d, 0xde00, 0xd800 };
	SCOPED(buffer_deinit) struct buffer out = { 0 };
	assert_true(target_text(&memory, (uintptr_t)text, 4, 2, &out));
	assert_string_equal(buffer_text(&out), "\u00e4\U0001f600\ufffd");
	text[0] = 'b';
	assert_int_equal(target_u16(&memory, (uintptr_t)text), 0xe4);
	memory.epoch++;
	assert_int_equal(target_u16(&memory, (uintptr_t)text), 'b');
	memory.epoch++;
	assert_int_equal(target_u16(&memory, (uintptr_t)text), 0);
	assert_int_equal(memory.failure, LANGUAGE_UNREADABLE);
}

#define IN_WORLD(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_WORLD(frames_take_the_place_of_the_loop_that_runs_them),
		IN_WORLD(a_name_outlasts_its_memory_only_by_a_snapshot),
		IN_WORLD(a_chain_that_breaks_or_loops_says_so),
		cmocka_unit_test(lines_come_from_each_versions_table),
		cmocka_unit_test(a_module_is_named_by_its_path),
		cmocka_unit_test(reads_of_a_process_are_cached_and_bounded),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
