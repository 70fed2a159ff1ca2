#include "unit.h"

#include "capture/plan/planner.h"

// What `run` asks for, as root on a machine with four CPUs.
struct rig {
	struct capture_settings settings;
	struct host_facts host;
	event_vector events;
	struct capture_plan plan;
};

static int set_up(void **state)
{
	static uint32_t cpus[] = { 0, 1, 2, 3 };
	struct rig *rig = *state = NEW(struct rig);
	*rig = (struct rig){
		.settings = { .rate_hz = 1000, .stacks.method = STACKS_WHOLE, .waits = true },
		.host = { .cpus = { cpus, ARRAY_SIZE(cpus) },
			  .kernel_side = true,
			  .cpu_wide = true,
			  .max_rate_hz = 100000,
			  .cycles_per_second = 2000000000 },
		.plan = { &rig->settings, &rig->host, .command_pid = 42 },
	};
	events_add(&rig->events, "cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	return 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;
	plan_deinit(&rig->plan);
	events_deinit(&rig->events);
	free(rig);
	return 0;
}

static const struct planned_event *first_planned(struct rig *rig)
{
	assert_succeeds(plan_make(&rig->plan, &rig->events, NULL));
	return rig->plan.events.items;
}

static void each_refusal_of_bpf_takes_one_step_down(void **state)
{
	struct rig *rig = *state;
	assert_int_equal(first_planned(rig)->route, ROUTE_TRACER);
	assert_int_equal(rig->plan.method, CAPTURE_PER_CPU);
	assert_int_equal(rig->plan.gaps, 0);

	rig->host.bpf = BPF_TAKES_NO_WAITS;
	assert_int_equal(first_planned(rig)->route, ROUTE_TRACER);
	assert_true(rig->plan.uses_tracer && rig->plan.waits_from_switches);
	assert_int_equal(rig->plan.gaps, GAP_WAKERS);

	rig->host.bpf = BPF_TAKES_NOTHING;
	assert_int_equal(first_planned(rig)->route, ROUTE_RING);
	assert_false(rig->plan.uses_tracer);
	assert_int_equal(rig->plan.method, CAPTURE_PER_TASK);
	assert_int_equal(rig->plan.gaps, GAP_WAKERS | GAP_BPF);

	rig->settings.target.cpus = rig->host.cpus;
	assert_fails_with(plan_make(&rig->plan, &rig->events, NULL), "waits on chosen CPUs");
}

static void planning_changes_nothing_and_repeats_itself(void **state)
{
	struct rig *rig = *state;
	struct perf_event_attr asked = rig->events.items[0].attr;
	struct perf_event_attr planned = first_planned(rig)->event.attr;
	assert_memory_equal(&first_planned(rig)->event.attr, &planned, sizeof planned);
	assert_memory_equal(&rig->events.items[0].attr, &asked, sizeof asked);
}

static void an_ordinary_users_copy_fits_the_ring_that_was_granted(void **state)
{
	struct rig *rig = *state;
	rig->host.kernel_side = rig->host.cpu_wide = false;
	assert_int_equal(first_planned(rig)->event.attr.sample_stack_user, 65528);
	assert_int_equal(rig->plan.method, CAPTURE_UNPRIVILEGED);
	assert_int_equal(rig->plan.gaps, GAP_KERNEL | GAP_WAKERS);
	rig->host.ring_bytes = 256 << 10;
	assert_int_equal(first_planned(rig)->event.attr.sample_stack_user, 16 << 10);
}

static void events_for_each_thread_are_opened_fast_and_thinned(void **state)
{
	struct rig *rig = *state;
	rig->host.bpf = BPF_TAKES_NOTHING;
	rig->settings = (struct capture_settings){ .rate_hz = 100 };
	events_add(&rig->events, "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
	const struct planned_event *clock = first_planned(rig), *cycles = clock + 1;
	assert_int_equal(clock->thinning.keep_one_in, 40);
	assert_in_range(clock->event.attr.sample_period, 250001, 252500);
	assert_int_equal(cycles->thinning.slot_ns, 10 * NS_PER_MS);
	assert_int_equal(cycles->event.attr.sample_period, 500000);
}

static void tracepoints_and_fixed_periods_never_share_a_cpus_event(void **state)
{
	struct rig *rig = *state;
	events_add(&rig->events, "sched:sched_switch", PERF_TYPE_TRACEPOINT, 1);
	assert_true(first_planned(rig)[0].per_cpu);
	assert_false(first_planned(rig)[1].per_cpu);
	assert_int_equal(first_planned(rig)[1].route, ROUTE_RING);
	rig->settings.rate_hz = 0;
	rig->settings.period = 1000000;
	assert_false(first_planned(rig)[0].per_cpu);
}

static void the_rate_keeps_to_the_kernels_limit(void **state)
{
	struct rig *rig = *state;
	rig->host.max_rate_hz = 500;
	assert_int_equal(first_planned(rig)->rate_hz, 500);
	rig->settings.strict_rate = true;
	assert_fails_with(plan_make(&rig->plan, &rig->events, NULL), "at most 500");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_refusal_of_bpf_takes_one_step_down),
		TEST(planning_changes_nothing_and_repeats_itself),
		TEST(an_ordinary_users_copy_fits_the_ring_that_was_granted),
		TEST(events_for_each_thread_are_opened_fast_and_thinned),
		TEST(tracepoints_and_fixed_periods_never_share_a_cpus_event),
		TEST(the_rate_keeps_to_the_kernels_limit),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
