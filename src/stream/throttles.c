#include "stream/throttles.h"

#include "base/units.h"

// The kernel lifts a throttle at the next tick that the event is running for. A longer gap means
// that its task was switched out.
#define LONGEST_TICK_NS (10 * NS_PER_MS)

// A thread that exits while it is throttled leaves its entry behind. Past this many, all are
// forgotten, which loses at most a tick for each event that is running.
enum { MAX_LASTING = 1 << 17 };

void throttles_add(struct throttles *throttles, const struct side_record *side)
{
	const struct throttle_record *record = &side->throttle;
	if (side->type == PERF_RECORD_THROTTLE) {
		if (throttles->since_ns.count > MAX_LASTING)
			id_map_deinit(&throttles->since_ns);
		id_map_put(&throttles->since_ns, record->stream_id)->number = record->time_ns;
	} else if (side->type == PERF_RECORD_UNTHROTTLE) {
		const struct id_entry *since = id_map_find(&throttles->since_ns, record->stream_id);
		if (since && since->number < record->time_ns)
			throttles->total_ns +=
				MIN(record->time_ns - since->number, LONGEST_TICK_NS);
		id_map_remove(&throttles->since_ns, record->stream_id);
	}
}

void throttles_deinit(struct throttles *throttles)
{
	id_map_deinit(&throttles->since_ns);
}
