#include "capture/stages/output.h"

enum { MOST_IDLE_BYTES = 256 << 10 };

struct output {
	struct stage stage;
	bool keeps_switches, time_runs;
	struct buffer items; // Each is cut off after the member that it uses.
	size_t taken_bytes;
	const struct stage_item *lent;
};

static size_t used_size(const struct stage_item *item)
{
	return offsetof(struct stage_item, side) +
	       (item->record.type == PERF_RECORD_SAMPLE ? sizeof item->fields : sizeof item->side);
}

static void put(struct stage *stage, struct stage_item *item)
{
	struct output *output = CONTAINER_OF(stage, struct output, stage);
	uint32_t type = item->record.type;
	if (type == RECORD_TIME_RUNS || type == RECORD_TIME_STOPS)
		output->time_runs = type == RECORD_TIME_RUNS;
	bool is_switch = type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE;
	if (is_switch ? output->keeps_switches && output->time_runs : type < RECORD_PRIVATE) {
		item_hold(item);
		buffer_put(&output->items, item, used_size(item));
	}
}

const struct stage_item *output_take(struct stage *stage)
{
	struct output *output = CONTAINER_OF(stage, struct output, stage);
	if (output->lent)
		item_drop(TAKE(output->lent));
	if (output->taken_bytes < output->items.size) {
		output->lent = (const void *)(output->items.bytes + output->taken_bytes);
		output->taken_bytes += used_size(output->lent);
		return output->lent;
	}
	if (output->items.size > MOST_IDLE_BYTES)
		buffer_deinit(&output->items);
	output->items.size = output->taken_bytes = 0;
	return NULL;
}

static void destroy(struct stage *stage)
{
	struct output *output = CONTAINER_OF(stage, struct output, stage);
	while (output_take(stage))
		continue;
	buffer_deinit(&output->items);
	free(output);
}

struct stage *output_create(bool keeps_switches)
{
	struct output *output = NEW(struct output);
	*output = (struct output){ { put, destroy }, keeps_switches };
	return &output->stage;
}
