#include "unit.h"

#include "capture/stages/switch_waits.h"
#include "stage_log.h"

enum { TID = 7, POLLED_IP = 0x1234 };
#define MS NS_PER_MS

static uint64_t present_ns; // The records lag behind it.

static uint64_t read_present(struct stamp_clock clock)
{
	return present_ns;
}

static bool poll_sleeper(struct thread_id thread, struct blocked_thread *out)
{
	uint8_t *bytes;
	*out = (struct blocked_thread){ .chunk = chunk_create(8, &bytes),
					.ip = POLLED_IP,
					.reason = WAIT_SLEEP };
	return true;
}

static struct stage_log logged;

// Time runs from 1 ms on, and the threshold is 1 ms.
static struct stage *start(bool is_blocked)
{
	static const struct capture_settings settings = { .waits = true };
	static const struct host_facts host;
	static const struct capture_plan plan = { &settings, &host };
	static uint64_t id = 1;
	static const struct event_desc event = { .ids = { &id, 1 } };
	thread_vector blocked = { &(struct thread_id){ TID, TID }, is_blocked };
	logged = STAGE_LOG;
	struct stage *stage = switch_waits_create(
		&(struct switch_waits_settings){ &plan, &event, poll_sleeper, read_present },
		&blocked, &logged.stage);
	put_mark(stage, RECORD_TIME_RUNS, MS);
	return stage;
}

static void drain(struct stage *stage, uint64_t up_to_ns, uint64_t now_ns)
{
	present_ns = now_ns;
	put_mark(stage, RECORD_DRAINED, up_to_ns);
}

static const struct sample_fields *assert_wait(size_t index, uint64_t end_ns, uint64_t length_ns,
					       enum wait_reason reason)
{
	const struct sample_fields *wait = stage_log_sample(&logged, index);
	assert_non_null(wait);
	assert_int_equal(wait->time_ns, end_ns);
	assert_int_equal(wait->period, length_ns);
	assert_int_equal(wait->wait.reason, reason);
	return wait;
}

static void a_poll_belongs_to_the_wait_that_it_was_taken_in(void **state)
{
	struct stage *stage = start(false);
	put_switch(stage, 10 * MS, TID, SWITCH_BLOCKED);
	drain(stage, 11 * MS, 25 * MS);
	put_switch(stage, 15 * MS, TID, SWITCH_IN);
	put_switch(stage, 20 * MS, TID, SWITCH_BLOCKED);
	put_switch(stage, 30 * MS, TID, SWITCH_IN);
	put_switch(stage, 31 * MS, TID, SWITCH_BLOCKED);
	put_switch(stage, 40 * MS, TID, SWITCH_IN);
	assert_int_equal(assert_wait(0, 15 * MS, 5 * MS, WAIT_UNKNOWN)->stack.end,
			 STACK_CUT_UNAVAILABLE);
	assert_int_equal(assert_wait(1, 30 * MS, 10 * MS, WAIT_SLEEP)->ip, POLLED_IP);
	assert_wait(2, 40 * MS, 9 * MS, WAIT_UNKNOWN);
	stages_destroy(stage);
}

static void a_preempted_thread_waits_for_a_cpu(void **state)
{
	struct stage *stage = start(false);
	put_switch(stage, 10 * MS, TID, SWITCH_PREEMPTED);
	drain(stage, 11 * MS, 12 * MS);
	put_switch(stage, 14 * MS, TID, SWITCH_IN);
	assert_int_equal(assert_wait(0, 14 * MS, 4 * MS, WAIT_CPU)->wait.runqueue_ns, 4 * MS);
	stages_destroy(stage);
}

static void short_waits_are_summed_to_their_total(void **state)
{
	struct stage *stage = start(false);
	for (uint64_t i = 0; i < 100; i++) {
		put_switch(stage, (10 + i) * MS, TID, SWITCH_BLOCKED);
		put_switch(stage, (10 + i) * MS + MS / 10, TID, SWITCH_IN);
	}
	for (size_t i = 0; i < 10; i++) {
		assert_true(stage_log_sample(&logged, i)->wait.summed);
		assert_int_equal(stage_log_sample(&logged, i)->period, MS);
	}
	assert_null(stage_log_sample(&logged, 10));
	stages_destroy(stage);
}

static void sweeps_and_pauses_count_no_moment_twice(void **state)
{
	struct stage *stage = start(true);
	present_ns = 21 * MS;
	put_mark(stage, RECORD_SWEEP, 20 * MS);
	put_mark(stage, RECORD_TIME_STOPS, 25 * MS);
	put_mark(stage, RECORD_TIME_RUNS, 95 * MS);
	put_switch(stage, 100 * MS, TID, SWITCH_IN);
	put_mark(stage, RECORD_SWEEP, 200 * MS);
	assert_true(assert_wait(0, 20 * MS, 19 * MS, WAIT_SLEEP)->wait.unfinished);
	assert_false(assert_wait(1, 100 * MS, 10 * MS, WAIT_SLEEP)->wait.unfinished);
	assert_null(stage_log_sample(&logged, 2));
	stages_destroy(stage);
}

static void put_task(struct stage *stage, uint32_t type, uint64_t time_ns, bool synthesized)
{
	stage->put(stage,
		   &(struct stage_item){
			   { .type = type, .time_ns = time_ns },
			   .side.task = { .pid = TID, .tid = TID, .synthesized = synthesized } });
}

static void a_thread_waits_from_its_fork_and_not_after_its_exit(void **state)
{
	struct stage *stage = start(false);
	put_task(stage, PERF_RECORD_FORK, 10 * MS, false);
	put_switch(stage, 13 * MS, TID, SWITCH_IN);
	put_task(stage, PERF_RECORD_FORK, 14 * MS, true);
	put_mark(stage, RECORD_SWEEP, 19 * MS);
	put_task(stage, PERF_RECORD_EXIT, 20 * MS, false);
	put_switch(stage, 21 * MS, TID, SWITCH_BLOCKED);
	put_mark(stage, RECORD_SWEEP, 50 * MS);
	assert_wait(0, 13 * MS, 3 * MS, WAIT_CPU);
	assert_null(stage_log_sample(&logged, 1));
	stages_destroy(stage);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_poll_belongs_to_the_wait_that_it_was_taken_in),
		cmocka_unit_test(a_preempted_thread_waits_for_a_cpu),
		cmocka_unit_test(short_waits_are_summed_to_their_total),
		cmocka_unit_test(sweeps_and_pauses_count_no_moment_twice),
		cmocka_unit_test(a_thread_waits_from_its_fork_and_not_after_its_exit),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
