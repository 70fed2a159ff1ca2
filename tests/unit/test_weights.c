#include "unit.h"

#include "base/units.h"
#include "capture/bpf/weights.h"
#include "capture/cost/slowdown.h"

#define MS NS_PER_MS

static void short_waits_keep_their_sum_while_the_quantum_changes(void **state)
{
	struct short_waits waits = { MS / 2, MS };
	uint64_t waited_ns = 0, reported_ns = 0;
	for (uint64_t i = 0; i < 100000; i++) {
		uint64_t length_ns = i * 7919 % MS;
		waited_ns += length_ns;
		reported_ns += short_waits_add(&waits, length_ns);
		assert_in_range(waited_ns + 32 * MS - reported_ns, 0, 64 * MS);
		if (i % 1000 == 0)
			short_waits_set_quantum(&waits, MS << i / 1000 % 7);
	}
}

static void a_storm_of_reports_settles_at_the_rate(void **state)
{
	const struct report_rate rate = { .interval_ns = 4 * MS, .burst = 200 };
	uint64_t paid_until_ns = 0, now_ns = MS, late_reports = 0;
	for (uint64_t i = 0; now_ns < 20 * NS_PER_S; i++) {
		uint64_t doublings = report_rate_charge(rate, &paid_until_ns, 1, now_ns);
		assert_true(i > rate.burst || !doublings);
		now_ns += MS / 10 << doublings;
		late_reports += now_ns > 10 * NS_PER_S;
	}
	assert_in_range(late_reports, 2450, 2550);
	assert_int_equal(report_rate_charge(rate, &paid_until_ns, 1, now_ns + NS_PER_S), 0);
}

static void a_count_that_moves_only_at_ticks_leaves_periods_alone(void **state)
{
	struct running_time time = { 0 };
	for (uint64_t ran_ns = MS / 3; ran_ns < NS_PER_S; ran_ns += MS)
		assert_int_equal(running_time_share(&time, ran_ns - ran_ns % (10 * MS), MS), MS);
	assert_int_equal(running_time_close(&time, NS_PER_S, MS), 0);
}

static uint64_t share_out(uint64_t samples, uint64_t counted_ns)
{
	struct running_time time = { 0 };
	uint64_t given_ns = 0;
	for (uint64_t i = 1; i <= samples; i++)
		given_ns += running_time_share(&time, counted_ns * i / samples, MS);
	return given_ns + running_time_close(&time, counted_ns, MS);
}

static void too_few_or_too_many_samples_add_up_to_the_count(void **state)
{
	assert_in_range(share_out(430, 1000 * MS), 996 * MS, 1000 * MS);
	assert_in_range(share_out(1300, 1000 * MS), 1000 * MS, 1003 * MS);
	assert_int_equal(share_out(0, 50 * MS), 50 * MS);
}

static void brief_threads_make_up_for_each_other(void **state)
{
	assert_int_equal(share_out(1, MS / 3) + 2 * share_out(0, MS / 3), MS);
}

// The share that the last of many seconds costs, given what one costs at the full rate.
static double settled_cost(double limit, uint64_t fixed_ns, uint64_t adjustable_ns)
{
	uint32_t factor = 1;
	struct spending recent = { 0 }, total = { 0 };
	for (uint64_t second = 1; second <= 200; second++) {
		recent = (struct spending){ NS_PER_S, NS_PER_S, fixed_ns, adjustable_ns / factor };
		total = (struct spending){ second * NS_PER_S, second * NS_PER_S, second * fixed_ns,
					   total.adjustable_ns + recent.adjustable_ns };
		factor = slowdown_next(factor, limit, recent, total);
	}
	return (double)(recent.fixed_ns + recent.adjustable_ns) / NS_PER_S;
}

static void the_rate_settles_just_within_the_limit(void **state)
{
	assert_in_range(1e4 * settled_cost(0.02, 5 * MS, 200 * MS), 120, 200);
	assert_float_equal(settled_cost(0.02, 0, 10 * MS), 0.01, 1e-6);
}

static void hooks_that_pass_the_limit_still_leave_samples(void **state)
{
	assert_in_range(1e4 * settled_cost(0.02, 30 * MS, 200 * MS), 320, 350);
}

static void the_first_rate_allows_for_the_interrupts(void **state)
{
	assert_int_equal(slowdown_at_start(0.02, MS, 1000), 1);
	assert_int_equal(slowdown_at_start(0.02, MS / 10, 20000), 16);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(short_waits_keep_their_sum_while_the_quantum_changes),
		cmocka_unit_test(a_storm_of_reports_settles_at_the_rate),
		cmocka_unit_test(a_count_that_moves_only_at_ticks_leaves_periods_alone),
		cmocka_unit_test(too_few_or_too_many_samples_add_up_to_the_count),
		cmocka_unit_test(brief_threads_make_up_for_each_other),
		cmocka_unit_test(the_rate_settles_just_within_the_limit),
		cmocka_unit_test(hooks_that_pass_the_limit_still_leave_samples),
		cmocka_unit_test(the_first_rate_allows_for_the_interrupts),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
