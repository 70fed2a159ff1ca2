#include "unit.h"

#include "capture/stages/follower.h"

// The target is this test itself, so that /proc has something to tell.
struct rig {
	struct capture_settings settings;
	struct plan plan;
	struct outbox outbox;
	struct follower *follower;
};

static bool is_described_for(struct rig *rig, struct item item)
{
	buffer_deinit(&rig->outbox.encoded);
	assert_true(follower_admit(rig->follower, &item));
	return rig->outbox.encoded.size;
}

static void end_round(struct rig *rig, uint64_t time_ns)
{
	is_described_for(rig, (struct item){ .record = { .type = RECORD_FINISHED_ROUND,
							 .time_ns = time_ns } });
}

static void a_loss_that_is_known_early_outlasts_an_older_exec(void **state)
{
	struct recording *recording = recording_create();
	recording_add_event(recording, &(struct perf_event_attr){ 0 }, NULL);
	struct rig rig = { .plan = { .settings = &rig.settings,
				     .command_pid = getpid(),
				     .clock = { CLOCK_MONOTONIC } },
			   .outbox.recording = recording };
	rig.follower = follower_create(&rig.plan, &rig.outbox, NULL);
	struct item sample = { .record.type = PERF_RECORD_SAMPLE, .fields.pid = getpid() };
	struct item exec = { .record.type = PERF_RECORD_COMM,
			     .side.comm = { .pid = getpid(), .is_exec = true } };
	uint64_t before_ns = stamp_now_ns(rig.plan.clock) - 1;
	assert_false(is_described_for(&rig, sample));

	follower_doubt_all(rig.follower);
	assert_true(is_described_for(&rig, sample));
	is_described_for(&rig, exec);
	end_round(&rig, before_ns);
	assert_false(is_described_for(&rig, sample));

	end_round(&rig, stamp_now_ns(rig.plan.clock));
	assert_true(is_described_for(&rig, sample));
	end_round(&rig, stamp_now_ns(rig.plan.clock));
	assert_false(is_described_for(&rig, sample));

	follower_destroy(rig.follower);
	outbox_deinit(&rig.outbox);
	recording_destroy(recording);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_loss_that_is_known_early_outlasts_an_older_exec),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
