// The end of a chain of stages under test: it keeps a copy of each item, without its bytes.
#pragma once

#include "base/containers/vector.h"
#include "capture/stages/stage.h"

struct stage_log {
	struct stage stage;
	VECTOR(struct stage_item) items;
};

static inline void stage_log_put(struct stage *stage, struct stage_item *item)
{
	vector_push(&CONTAINER_OF(stage, struct stage_log, stage)->items, *item);
}

static inline void stage_log_destroy(struct stage *stage)
{
	vector_deinit(&CONTAINER_OF(stage, struct stage_log, stage)->items);
}

#define STAGE_LOG ((struct stage_log){ { stage_log_put, stage_log_destroy } })

// The sample at `index` among the samples, or NULL.
static inline const struct sample_fields *stage_log_sample(const struct stage_log *log,
							   size_t index)
{
	vector_for_each(item, &log->items)
		if (item->record.type == PERF_RECORD_SAMPLE && !index--)
			return &item->fields;
	return NULL;
}

static inline void put_mark(struct stage *stage, uint32_t type, uint64_t time_ns)
{
	stage->put(stage, &(struct stage_item){ { .type = type, .time_ns = time_ns } });
}

// For a process with one thread.
static inline void put_switch(struct stage *stage, uint64_t time_ns, int32_t tid,
			      struct switch_record switched)
{
	stage->put(stage,
		   &(struct stage_item){ { .type = PERF_RECORD_SWITCH, .time_ns = time_ns },
					 .side = { .id = { tid, tid }, .switched = switched } });
}

#define SWITCH_IN ((struct switch_record){ 0 })
#define SWITCH_BLOCKED ((struct switch_record){ .out = true })
#define SWITCH_PREEMPTED ((struct switch_record){ .out = true, .preempted = true })
