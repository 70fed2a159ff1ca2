#include "unit.h"

#include "capture/stages/thinner.h"

enum { HEAVY_TID = 1, LIGHT_TID = 2, SLOT_NS = 1000 };

static const struct event_desc thinned_event = { .index = 0 }, other_event = { .index = 1 };

struct outcome {
	struct stage stage;
	uint64_t samples, others, weight_by_tid[3], last_ns;
};

static void count_item(struct stage *stage, struct stage_item *item)
{
	struct outcome *outcome = CONTAINER_OF(stage, struct outcome, stage);
	if (item->record.type == RECORD_END)
		return;
	assert_true(item->record.time_ns >= outcome->last_ns);
	outcome->last_ns = item->record.time_ns;
	outcome->others += item->record.event == &other_event;
	outcome->samples += item->record.event == &thinned_event;
	if (item->record.event == &thinned_event)
		outcome->weight_by_tid[item->fields.tid] += item->fields.period;
}

static void pass(struct stage *thinner, struct stage_item item)
{
	thinner->put(thinner, &item);
}

// Each of two CPUs has 100 samples in a slot. The first weighs `first_weight`, and the others 1.
static struct outcome thin(struct thinning thinning, uint64_t slots, uint64_t first_weight)
{
	struct capture_plan plan = { .events = { &(struct planned_event){ .thinning = thinning },
						 1 } };
	struct outcome outcome = { .stage.put = count_item };
	struct stage *thinner = thinner_create(&plan, 42, &outcome.stage);
	for (uint64_t time_ns = 0; time_ns < slots * SLOT_NS; time_ns += SLOT_NS / 100) {
		uint8_t *bytes;
		struct stage_item item = { .record = { .type = PERF_RECORD_SAMPLE,
						       .chunk = chunk_create(8, &bytes),
						       .event = &thinned_event,
						       .time_ns = time_ns } };
		bool is_first = time_ns % SLOT_NS == 0;
		item.fields.tid = is_first ? HEAVY_TID : LIGHT_TID;
		item.fields.period = is_first ? first_weight : 1;
		for (item.fields.cpu = 0; item.fields.cpu < 2; item.fields.cpu++)
			pass(thinner, item);
		item.record.event = &other_event;
		pass(thinner, item);
		chunk_drop(item.record.chunk);
	}
	pass(thinner, (struct stage_item){ .record.type = RECORD_END });
	thinner->destroy(thinner);
	return outcome;
}

static void slots_keep_the_order_the_total_and_the_shares(void **state)
{
	struct outcome outcome = thin((struct thinning){ .slot_ns = SLOT_NS }, 2000, 33);
	assert_int_equal(outcome.samples, 2 * 2000);
	assert_int_equal(outcome.others, 100 * 2000);
	uint64_t total = outcome.weight_by_tid[HEAVY_TID] + outcome.weight_by_tid[LIGHT_TID];
	assert_int_equal(total, 2 * 2000 * (33 + 99));
	assert_in_range(100 * outcome.weight_by_tid[HEAVY_TID] / total, 22, 27);
}

static void a_clock_keeps_one_in_n_with_n_times_the_weight(void **state)
{
	struct outcome outcome = thin((struct thinning){ .keep_one_in = 7 }, 70, 1);
	assert_int_equal(outcome.samples, 2 * 1000);
	assert_int_equal(outcome.weight_by_tid[HEAVY_TID], 2 * 70);
	assert_int_equal(outcome.weight_by_tid[LIGHT_TID], 2 * 70 * 99);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(slots_keep_the_order_the_total_and_the_shares),
		cmocka_unit_test(a_clock_keeps_one_in_n_with_n_times_the_weight),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
