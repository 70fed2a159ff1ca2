#include "unit.h"

#include "base/units.h"
#include "stream/writing/triggers.h"

#define START_NS (1000 * NS_PER_S)

// Fires at an interval for some time, with a round after each. Returns the number of parts.
static unsigned parts_of(struct triggers *triggers, uint64_t from_ns, uint64_t interval_ns,
			 uint64_t length_ns)
{
	unsigned parts = 0;
	for (uint64_t time_ns = from_ns; time_ns < from_ns + length_ns; time_ns += interval_ns) {
		triggers_fire(triggers, time_ns);
		parts += triggers_take_due(triggers, time_ns, 0);
	}
	return parts;
}

static void a_storm_gets_ever_fewer_parts(void **state)
{
	struct triggers triggers = { .storm_gap_ns = 30 * NS_PER_S };
	// After 0, 1, 3, 7, 15 and 31 seconds.
	assert_int_equal(parts_of(&triggers, START_NS, 100 * NS_PER_MS, 60 * NS_PER_S), 6);
	assert_int_equal(triggers.ignored, 600 - 6);
	uint64_t day_ns = 86400 * NS_PER_S;
	assert_in_range(parts_of(&triggers, START_NS + 60 * NS_PER_S, 2 * NS_PER_S, day_ns), 144,
			150);
	// After a calm, the first trigger counts at once.
	assert_true(triggers_fire(&triggers, START_NS + day_ns + 100 * NS_PER_S));
}

static void triggers_that_are_far_apart_all_count(void **state)
{
	struct triggers triggers = { .storm_gap_ns = 30 * NS_PER_S };
	assert_int_equal(parts_of(&triggers, START_NS, 40 * NS_PER_S, 4000 * NS_PER_S), 100);
	struct triggers unlimited = { 0 };
	assert_int_equal(parts_of(&unlimited, START_NS, 100 * NS_PER_MS, 10 * NS_PER_S), 100);
}

static void a_signal_is_put_off_and_never_lost(void **state)
{
	volatile sig_atomic_t requested = true;
	struct triggers triggers = { .requested = &requested, .storm_gap_ns = 30 * NS_PER_S };
	assert_true(triggers_take_due(&triggers, START_NS, 0));
	requested = true;
	assert_false(triggers_take_due(&triggers, START_NS + NS_PER_S / 2, 0));
	assert_true(triggers_take_due(&triggers, START_NS + NS_PER_S, 0));
	assert_false(triggers_take_due(&triggers, START_NS + 5 * NS_PER_S, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_storm_gets_ever_fewer_parts),
		cmocka_unit_test(triggers_that_are_far_apart_all_count),
		cmocka_unit_test(a_signal_is_put_off_and_never_lost),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
