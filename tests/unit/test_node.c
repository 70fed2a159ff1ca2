#include "unit.h"

#include "../support/v8_heap.h"

#define COMPILED "inlined:14 turbofan:3 inlined:15 maglev:5 sparkplug:9 "

static void assert_frames(struct v8_process *v8, enum language_end end, const char *expected)
{
	enum language_end found = v8_process_name(v8);
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	vector_for_each(word, &v8->host.frames) {
		struct language_frame frame = language_frame_unpack(*word);
		struct binary *binary =
			function_table_binary(v8->host.process.functions, frame.function);
		const struct language_function *function =
			binary_language_function(binary, language_offset(frame.function, 0));
		buffer_printf(&text, "%s:%u ", function->name, frame.line);
		if (frame.line)
			assert_string_equal(function->file, "/my app/a.mjs");
	}
	assert_string_equal(buffer_text(&text), expected);
	assert_int_equal(found, end);
}

static struct v8_process *take_sample(bool with_bpf)
{
	struct v8_process *v8 = v8_process_create();
	if (with_bpf)
		fake_process_walk(&v8->host);
	v8_process_unwind(v8);
	return v8;
}

static void each_tier_has_its_lines(void **state)
{
	for (int with_bpf = 0; with_bpf < 2; with_bpf++) {
		SCOPED(v8_process_release) struct v8_process *v8 = take_sample(with_bpf);
		assert_frames(v8, LANGUAGE_WHOLE, COMPILED "ignition:11 ");
	}
}

// After a scavenge, another function's closure lies where each one did.
static void scavenge(struct v8_process *v8)
{
	for (size_t n = 0; n < V8_FRAMES; n++)
		*v8_field(v8, v8->closures[n], node_24.walker.function_shared) =
			v8->shared[INLINED];
}

static void the_walker_outlasts_a_scavenge(void **state)
{
	SCOPED(v8_process_release) struct v8_process *v8 = take_sample(true);
	scavenge(v8);
	assert_frames(v8, LANGUAGE_WHOLE, COMPILED "ignition:11 ");
}

static void a_closure_that_has_moved_names_nothing(void **state)
{
	SCOPED(v8_process_release) struct v8_process *v8 = take_sample(false);
	scavenge(v8);
	assert_frames(v8, LANGUAGE_UNREADABLE, "[unknown]:0 [unknown]:0 [unknown]:0 [unknown]:0 ");
}

static void functions_that_were_met_before_need_no_closure(void **state)
{
	SCOPED(v8_process_release) struct v8_process *v8 = take_sample(false);
	v8_process_name(v8);
	v8_process_unwind(v8);
	scavenge(v8);
	assert_frames(v8, LANGUAGE_WHOLE, COMPILED "ignition:11 ");
}

static void a_function_in_the_place_of_another_is_not_taken_for_it(void **state)
{
	SCOPED(v8_process_release) struct v8_process *v8 = take_sample(true);
	memcpy(v8_field(v8, v8->shared[IN_IGNITION], 0), v8_field(v8, v8->shared[INLINED], 0), 64);
	assert_frames(v8, LANGUAGE_UNREADABLE, COMPILED "[unknown]:0 ");
}

static void a_string_that_contains_itself_ends(void **state)
{
	SCOPED(v8_process_release) struct v8_process *v8 = take_sample(true);
	uint64_t name = v8->names[IN_IGNITION];
	*v8_field(v8, name, node_24.sliced_parent) = name;
	*v8_field(v8, name, node_24.sliced_offset) = 0;
	assert_frames(v8, LANGUAGE_UNREADABLE, COMPILED "[unknown]:0 ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_tier_has_its_lines),
		cmocka_unit_test(the_walker_outlasts_a_scavenge),
		cmocka_unit_test(a_closure_that_has_moved_names_nothing),
		cmocka_unit_test(functions_that_were_met_before_need_no_closure),
		cmocka_unit_test(a_function_in_the_place_of_another_is_not_taken_for_it),
		cmocka_unit_test(a_string_that_contains_itself_ends),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
