#include "unit.h"

#include "format/source.h"
#include "format/spans.h"

enum { PID = 5, TID = 6, OTHER_TID = 7, GOROUTINE = 0x10000000, OTHER_GOROUTINE = 0x20000000 };

static struct span_function function = { "handle" };

struct made_source {
	struct source source;
	struct cursor unread;
};

static struct error *next_made(struct source *source, struct record *out)
{
	struct cursor *unread = &CONTAINER_OF(source, struct made_source, source)->unread;
	*out = (struct record){ RECORD_END };
	return unread->left ? record_parse(source->recording, unread, out) : NULL;
}

static struct span_set *read_set(const struct buffer *records)
{
	SCOPED(recording_release) struct recording *recording = recording_create();
	struct made_source made = { { recording, .next = next_made },
				    cursor_make(records->bytes, records->size, false) };
	return span_set_read(&made.source);
}

static uint64_t duration_at(const struct span_set *set, int32_t tid, uint64_t time_ns)
{
	const struct span_call *call = span_set_find(set, PID, tid, time_ns);
	return call ? call->duration_ns : 0;
}

static void buckets_hold_their_durations_to_a_thirty_second(void **state)
{
	for (uint64_t duration_ns = 0; duration_ns < UINT64_C(1) << 46;
	     duration_ns += 1 + duration_ns / 97) {
		uint64_t bucket = span_bucket(duration_ns), floor_ns = span_bucket_floor_ns(bucket);
		assert_in_range(duration_ns, floor_ns, span_bucket_floor_ns(bucket + 1) - 1);
		assert_true(duration_ns - floor_ns <= duration_ns / 32);
	}
	assert_int_equal(span_bucket(UINT64_MAX), SPAN_BUCKETS - 1);
}

static void a_moment_belongs_to_the_outermost_call_of_its_thread(void **state)
{
	SCOPED(buffer_deinit) struct buffer records = { 0 };
	span_encode_call(&(struct span_call){ &function, PID, TID, 0, 120, 10 }, &records);
	span_encode_call(&(struct span_call){ &function, PID, TID, 0, 100, 100 }, &records);
	span_encode_call(&(struct span_call){ &function, PID, TID, 0, 300, 7 }, &records);
	struct span_set *set = read_set(&records);
	assert_int_equal(duration_at(set, TID, 99), 0);
	assert_int_equal(duration_at(set, TID, 125), 100);
	assert_int_equal(duration_at(set, TID, 200), 100);
	assert_int_equal(duration_at(set, TID, 201), 0);
	assert_int_equal(duration_at(set, TID, 300), 7);
	assert_int_equal(duration_at(set, OTHER_TID, 125), 0);
	span_set_destroy(set);
}

static void a_goroutine_takes_its_call_from_thread_to_thread(void **state)
{
	SCOPED(buffer_deinit) struct buffer records = { 0 };
	span_encode_switch(&(struct goroutine_switch){ TID, 110, GOROUTINE }, &records);
	span_encode_switch(&(struct goroutine_switch){ TID, 130, OTHER_GOROUTINE }, &records);
	span_encode_switch(&(struct goroutine_switch){ OTHER_TID, 150, GOROUTINE }, &records);
	span_encode_call(&(struct span_call){ &function, PID, TID, GOROUTINE, 100, 100 }, &records);
	struct span_set *set = read_set(&records);
	assert_int_equal(duration_at(set, TID, 110), 100);
	assert_int_equal(duration_at(set, TID, 160), 0);
	assert_int_equal(duration_at(set, OTHER_TID, 140), 0);
	assert_int_equal(duration_at(set, OTHER_TID, 160), 100);
	span_set_destroy(set);
}

static void totals_add_up_and_damage_is_survived(void **state)
{
	SCOPED(buffer_deinit) struct buffer records = { 0 };
	function.totals =
		(struct span_totals){ .calls = 3, .max_ns = 9, .buckets = { [0] = 1, [9] = 2 } };
	span_encode_totals(&function, &records);
	span_encode_totals(&function, &records);
	struct span_set *set = read_set(&records);
	const struct span_totals *sum = &set->functions.items[0]->totals;
	assert_true(sum->calls == 6 && sum->max_ns == 9 && sum->buckets[0] == 2 &&
		    sum->buckets[9] == 4);
	span_set_destroy(set);
	span_encode_call(&(struct span_call){ &function, PID, TID, 0, 100, 100 }, &records);
	for (size_t i = 0; i < records.size; i++) {
		records.bytes[i] ^= 0xff;
		set = read_set(&records);
		assert_in_range(set->calls.count, 0, 1);
		span_set_destroy(set);
		records.bytes[i] ^= 0xff;
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(buckets_hold_their_durations_to_a_thirty_second),
		cmocka_unit_test(a_moment_belongs_to_the_outermost_call_of_its_thread),
		cmocka_unit_test(a_goroutine_takes_its_call_from_thread_to_thread),
		cmocka_unit_test(totals_add_up_and_damage_is_survived),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
