#include "unit.h"

#include "capture/stages/follower.h"
#include "stage_log.h"

static bool is_described_for(struct stage *follower, struct stage_item item)
{
	struct stage_log *log = CONTAINER_OF(follower->next, struct stage_log, stage);
	log->items.count = 0;
	follower->put(follower, &item);
	assert_int_equal(vector_last(&log->items)->record.type, item.record.type);
	return log->items.count > 1;
}

// The target is this test itself, so that /proc has something to tell.
static void a_loss_that_is_known_early_outlasts_an_older_exec(void **state)
{
	struct recording *recording = recording_create();
	recording_add_event(recording, &(struct perf_event_attr){ 0 }, NULL);
	static const struct capture_settings settings;
	struct host_facts host = { .clock = { CLOCK_MONOTONIC } };
	struct capture_plan plan = { &settings, &host, getpid() };
	struct stage_log log = STAGE_LOG;
	struct stage *follower = follower_create(&(struct follower_settings){ &plan, recording },
						 &(u32_vector){ 0 }, &log.stage);
	struct stage_item sample = { .record.type = PERF_RECORD_SAMPLE, .fields.pid = getpid() };
	struct stage_item exec = { .record.type = PERF_RECORD_COMM,
				   .side.comm = { .pid = getpid(), .is_exec = true } };
	uint64_t before_ns = stamp_now_ns(host.clock) - 1;
	assert_false(is_described_for(follower, sample));

	put_mark(follower, RECORD_MAPPINGS_LOST, before_ns);
	assert_true(is_described_for(follower, sample));
	is_described_for(follower, exec);
	put_mark(follower, RECORD_DRAINED, before_ns);
	assert_false(is_described_for(follower, sample));

	put_mark(follower, RECORD_DRAINED, stamp_now_ns(host.clock));
	assert_true(is_described_for(follower, sample));
	put_mark(follower, RECORD_DRAINED, stamp_now_ns(host.clock));
	assert_false(is_described_for(follower, sample));

	stages_destroy(follower);
	recording_destroy(recording);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_loss_that_is_known_early_outlasts_an_older_exec),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
