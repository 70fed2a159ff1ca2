#include "stream/writing/triggers.h"

#include "base/units.h"

#define FIRST_HOLDOFF_NS NS_PER_S
#define LONGEST_HOLDOFF_NS (600 * NS_PER_S)

static bool is_held_off(struct triggers *triggers, uint64_t time_ns)
{
	uint64_t gap_ns = MAX(triggers->storm_gap_ns, FIRST_HOLDOFF_NS);
	if (time_ns > triggers->last_trigger_ns + gap_ns)
		triggers->holdoff_ns = triggers->holdoff_ends_ns = 0;
	triggers->last_trigger_ns = MAX(triggers->last_trigger_ns, time_ns);
	if (time_ns < triggers->holdoff_ends_ns)
		return true;
	triggers->holdoff_ns =
		MIN(2 * triggers->holdoff_ns, LONGEST_HOLDOFF_NS) ?: FIRST_HOLDOFF_NS;
	triggers->holdoff_ends_ns = time_ns + triggers->holdoff_ns;
	return false;
}

bool triggers_fire(struct triggers *triggers, uint64_t time_ns)
{
	if (triggers->storm_gap_ns && is_held_off(triggers, time_ns)) {
		triggers->ignored++;
		return false;
	}
	bool is_first = !triggers->fired;
	triggers->fired = true;
	return is_first;
}

// The user's own request is never ignored, only put off.
static bool take_signal(struct triggers *triggers, uint64_t time_ns)
{
	if (!triggers->requested || !*triggers->requested || time_ns < triggers->next_signal_ns)
		return false;
	*triggers->requested = 0;
	if (triggers->storm_gap_ns)
		triggers->next_signal_ns = time_ns + FIRST_HOLDOFF_NS;
	return true;
}

bool triggers_take_due(struct triggers *triggers, uint64_t time_ns, uint64_t part_bytes)
{
	if (!triggers->began_ns)
		triggers->began_ns = time_ns;
	bool is_due = take_signal(triggers, time_ns) || triggers->fired ||
		      (triggers->bytes && part_bytes >= triggers->bytes) ||
		      (triggers->time_ns && time_ns >= triggers->began_ns + triggers->time_ns);
	if (is_due) {
		triggers->fired = false;
		triggers->began_ns = time_ns;
	}
	return is_due;
}
