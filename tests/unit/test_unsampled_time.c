#include "unit.h"

#include "capture/stages/scheduler_time.h"
#include "capture/stages/unsampled_time.h"
#include "stage_log.h"

enum { TID = 7 };
#define MS NS_PER_MS

static struct recording *recording;
static struct stage_log logged;

// The clock ticks each millisecond, on one CPU. The thread starts to run at 10 ms.
static struct stage *start(void)
{
	struct planned_event clock = { .event.attr = { .sample_period = MS,
						       .sample_type = PERF_SAMPLE_PERIOD } };
	recording = recording_create();
	recording_add_id(recording, recording_add_event(recording, &clock.event.attr, NULL), 1);
	struct capture_plan plan = { .host = &(struct host_facts){ .cpus.count = 1 },
				     .events = { &clock, 1 } };
	logged = STAGE_LOG;
	struct stage *stage = unsampled_time_create(&plan, recording, &logged.stage);
	put_mark(stage, RECORD_TIME_RUNS, MS);
	put_switch(stage, 10 * MS, TID, SWITCH_IN);
	return stage;
}

static void assert_at_exit(struct stage *stage, uint64_t time_ns, uint64_t kernel_ns,
			   uint64_t brief_ns)
{
	stage->put(stage, &(struct stage_item){ { .type = PERF_RECORD_EXIT, .time_ns = time_ns },
						.side.task.tid = TID });
	uint64_t last_ns = 0;
	vector_for_each(item, &logged.items) {
		assert_true(item->record.time_ns >= last_ns);
		last_ns = item->record.time_ns;
		if (item->record.type == PERF_RECORD_SAMPLE && item->fields.ip)
			*(item->fields.ip == UNSAMPLED_IP ? &kernel_ns : &brief_ns) -=
				item->fields.period;
	}
	assert_int_equal(kernel_ns, 0);
	assert_int_equal(brief_ns, 0);
	stages_destroy(stage);
	recording_destroy(recording);
}

static void a_thread_that_is_sampled_at_each_tick_gets_no_more(void **state)
{
	struct stage *stage = start();
	for (uint64_t time_ns = 11 * MS; time_ns <= 50 * MS; time_ns += MS)
		stage->put(stage, &(struct stage_item){
					  { .type = PERF_RECORD_SAMPLE,
					    .event = recording->events.items[0],
					    .time_ns = time_ns },
					  .fields = { .pid = TID, .tid = TID, .period = MS } });
	assert_at_exit(stage, 50 * MS + MS / 4, 0, MS / 4);
}

static void only_running_time_outside_pauses_is_made_up_for(void **state)
{
	struct stage *stage = start();
	put_switch(stage, 20 * MS, TID, SWITCH_BLOCKED);
	put_switch(stage, 100 * MS, TID, SWITCH_IN);
	put_mark(stage, RECORD_TIME_STOPS, 105 * MS);
	put_mark(stage, RECORD_TIME_RUNS, 200 * MS);
	assert_at_exit(stage, 205 * MS, 19 * MS, MS);
}

static void lost_samples_are_not_blamed_on_the_kernel(void **state)
{
	struct stage *stage = start();
	put_mark(stage, PERF_RECORD_LOST, 60 * MS);
	assert_at_exit(stage, 70 * MS, 0, 0);
}

static void stolen_time_becomes_a_wait_for_a_cpu(void **state)
{
	SCOPED(recording_release) struct recording *both = recording_create();
	const struct perf_event_attr attr = { 0 };
	recording_add_id(both, recording_add_event(both, &attr, NULL), 1);
	recording_add_id(both, recording_add_event(both, &attr, WAIT_EVENT_NAME), 2);
	logged = STAGE_LOG;
	struct stage *stage = scheduler_time_create(both, &logged.stage);
	size_t names = logged.items.count;
	struct stage_item sample = {
		.record = { .type = PERF_RECORD_SAMPLE, .event = both->events.items[0] },
		.fields = { .id = 1, .ip = 0x1234, .period = MS, .wait.runqueue_ns = 5 * MS },
	};
	stage->put(stage, &sample);
	assert_int_equal(logged.items.count, names + 2);
	const struct sample_fields *wait = &logged.items.items[names].fields;
	assert_true(wait->id == 2 && wait->ip == 0x1234 && wait->period == 5 * MS);
	assert_true(wait->wait.reason == WAIT_CPU && wait->wait.summed);
	const struct sample_fields *running = &logged.items.items[names + 1].fields;
	assert_true(running->id == 1 && running->period == MS && !running->wait.runqueue_ns);
	stages_destroy(stage);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_thread_that_is_sampled_at_each_tick_gets_no_more),
		cmocka_unit_test(only_running_time_outside_pauses_is_made_up_for),
		cmocka_unit_test(lost_samples_are_not_blamed_on_the_kernel),
		cmocka_unit_test(stolen_time_becomes_a_wait_for_a_cpu),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
