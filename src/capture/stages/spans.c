#include "capture/stages/spans.h"

#include "capture/host.h"
#include "capture/stages/outbox.h"

// Where Go keeps the goroutine, by perf's numbers: r14, or x28.
enum { GOROUTINE_REGISTER = HOST_ARCH == ARCH_ARM64 ? 28 : 22 };

struct spans {
	struct stage stage;
	struct span_timer *timer;
	bool has_go;
	struct outbox outbox;
	struct id_map goroutines; // By thread, as last written.
};

static void note_goroutine(struct spans *spans, const struct sample_fields *fields)
{
	const struct sample_regs *regs = &fields->stack.regs;
	size_t index = __builtin_popcountll(regs->mask & ((UINT64_C(1) << GOROUTINE_REGISTER) - 1));
	bool is_known = regs->mask >> GOROUTINE_REGISTER & 1 && index < regs->values.count;
	struct goroutine_switch now = { fields->tid, fields->time_ns,
					is_known ? word_at(&regs->values, index) : 0 };
	struct id_entry *last = id_map_put(&spans->goroutines, now.tid);
	if (last->number != now.goroutine)
		span_encode_switch(&now, &spans->outbox.encoded);
	last->number = now.goroutine;
}

static void put(struct stage *stage, struct stage_item *item)
{
	struct spans *spans = CONTAINER_OF(stage, struct spans, stage);
	const struct task_record *task = &item->side.task;
	uint32_t type = item->record.type;
	if (type == PERF_RECORD_SAMPLE && spans->has_go) {
		note_goroutine(spans, &item->fields);
	} else if (type == PERF_RECORD_FORK && task->pid == task->tid && !task->synthesized) {
		span_timer_note_new_process(spans->timer);
	} else if (type == RECORD_FINISHED_ROUND || type == RECORD_END) {
		span_timer_drain(spans->timer, &spans->outbox.encoded);
		outbox_send(&spans->outbox, stage->next);
		id_map_deinit(&spans->goroutines); // A new part of the file may begin here.
	}
	stage_pass(stage, item);
}

static void destroy(struct stage *stage)
{
	struct spans *spans = CONTAINER_OF(stage, struct spans, stage);
	buffer_deinit(&spans->outbox.encoded);
	id_map_deinit(&spans->goroutines);
	free(spans);
}

struct stage *spans_create(struct span_timer *timer, const struct recording *recording,
			   struct stage *next)
{
	struct spans *spans = NEW(struct spans);
	*spans = (struct spans){
		{ put, destroy, next }, timer, span_timer_has_go(timer), { recording }
	};
	// This names the functions in the order in which they were asked for.
	span_timer_drain(timer, &spans->outbox.encoded);
	return &spans->stage;
}
