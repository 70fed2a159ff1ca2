#include "capture/stages/scheduler_time.h"

#include "capture/stages/unsampled_time.h"

struct scheduler_time {
	struct stage stage;
	const struct event_desc *clock, *waits;
};

static void pass_stolen_time(struct scheduler_time *time, struct stage_item wait)
{
	struct sample_fields *fields = &wait.fields;
	wait.record.event = time->waits;
	fields->id = fields->stream_id = time->waits->ids.items[0];
	fields->period = fields->wait.runqueue_ns;
	fields->syscall = NULL;
	fields->object = (struct object){ OBJECT_NONE };
	fields->wait.reason = WAIT_CPU;
	fields->wait.summed = true;
	fields->wait.cpu_holder.kind = OBJECT_UNKNOWN;
	stage_pass(&time->stage, &wait);
}

static void put(struct stage *stage, struct stage_item *item)
{
	struct scheduler_time *time = CONTAINER_OF(stage, struct scheduler_time, stage);
	if (item->record.type == PERF_RECORD_SAMPLE && item->record.event == time->clock &&
	    item->fields.wait.runqueue_ns) {
		pass_stolen_time(time, *item);
		item->fields.wait.runqueue_ns = 0;
	}
	stage_pass(stage, item);
}

static void destroy(struct stage *stage)
{
	free(CONTAINER_OF(stage, struct scheduler_time, stage));
}

struct stage *scheduler_time_create(const struct recording *recording, struct stage *next)
{
	struct scheduler_time *time = NEW(struct scheduler_time);
	*time = (struct scheduler_time){ { put, destroy, next },
					 recording->events.items[0],
					 *vector_last(&recording->events) };
	unsampled_time_send_names(recording, next);
	return &time->stage;
}
