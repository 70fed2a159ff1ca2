#include "analysis/sched/delays.h"

#include "base/containers/string_table.h"

enum run_state { NOT_YET_SEEN, ASLEEP, RUNNABLE, RUNNING };

struct thread_delays {
	enum run_state state;
	uint64_t runnable_since_ns;
	struct delay_row row;
};

static bool counts_cpu(const struct delays *delays, uint32_t cpu)
{
	return delays->settings->cpu < 0 || (uint32_t)delays->settings->cpu == cpu;
}

static void end_delay(struct delays *delays, const struct sched_event *event)
{
	struct thread_delays *next = sched_slot(&delays->threads, event->other->index);
	// As in perf, a thread that comes out of nowhere counts, with no delay.
	uint64_t since_ns = next->state == NOT_YET_SEEN ? event->time_ns : next->runnable_since_ns;
	bool is_timed = next->state == NOT_YET_SEEN || next->state == RUNNABLE;
	next->state = RUNNING;
	if (!is_timed || event->time_ns < since_ns || !counts_cpu(delays, event->cpu))
		return;
	struct delay_row *row = &next->row;
	uint64_t delay_ns = event->time_ns - since_ns;
	row->count++;
	row->total_ns += delay_ns;
	if (delay_ns > row->longest_ns) {
		row->longest_ns = delay_ns;
		row->longest_end_ns = event->time_ns;
		row->longest_behind = event->thread;
	}
}

static void handle(struct sched_trace *trace, const struct sched_event *event)
{
	struct delays *delays = CONTAINER_OF(trace, struct delays, trace);
	struct thread_delays *thread = sched_slot(&delays->threads, event->thread->index);
	if (event->kind == ON_SWITCH) {
		thread->state = event->state == STATE_RUNNABLE ? RUNNABLE : ASLEEP;
		thread->runnable_since_ns = event->time_ns;
		end_delay(delays, event);
	} else if (event->kind == ON_RUNTIME) {
		thread->row.runtime_ns += counts_cpu(delays, event->cpu) ? event->runtime_ns : 0;
		if (thread->state == NOT_YET_SEEN)
			thread->state = RUNNING;
	} else if (event->kind == ON_WAKEUP && thread->state <= ASLEEP) {
		// Any other was woken before it had left its CPU or its run queue.
		thread->state = RUNNABLE;
		thread->runnable_since_ns = event->time_ns;
	}
}

struct error *delays_init(struct delays *delays, const struct recording *recording,
			  const struct delay_settings *settings)
{
	*delays = (struct delays){ .settings = settings };
	return sched_trace_init(&delays->trace, recording, handle);
}

void delays_deinit(struct delays *delays)
{
	sched_trace_deinit(&delays->trace);
	vector_deinit(&delays->threads);
}

static void add_row(struct delay_row *sum, const struct delay_row *more,
		    const struct sched_thread *thread)
{
	sum->thread = sum->thread ?: thread;
	sum->thread_count++;
	sum->runtime_ns += more->runtime_ns;
	sum->count += more->count;
	sum->total_ns += more->total_ns;
	if (more->longest_ns > sum->longest_ns) {
		sum->longest_ns = more->longest_ns;
		sum->longest_end_ns = more->longest_end_ns;
		sum->longest_behind = more->longest_behind;
	}
}

static uint64_t value_of(const struct delay_row *row, enum delay_key key)
{
	switch (key) {
	case BY_AVERAGE:
		return delay_average_ns(row);
	case BY_LONGEST:
		return row->longest_ns;
	case BY_COUNT:
		return row->count;
	case BY_RUNTIME:
		return row->runtime_ns;
	default:
		return (uint32_t)row->thread->tid;
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct delay_settings *settings = context;
	const struct delay_row *a = left, *b = right;
	int order = 0;
	for (size_t i = 0; i < settings->key_count && !order; i++)
		order = COMPARE(value_of(b, settings->keys[i]), value_of(a, settings->keys[i]));
	return order ?: COMPARE(value_of(b, BY_TID), value_of(a, BY_TID));
}

void delays_list(const struct delays *delays, delay_row_vector *rows)
{
	SCOPED(string_table_deinit) struct string_table names = { 0 };
	SCOPED(vector_release) delay_row_vector all = { 0 };
	for (size_t i = 0; i < delays->threads.count; i++) {
		const struct sched_thread *thread = delays->trace.threads.items[i];
		const struct thread_delays *own = &delays->threads.items[i];
		if (!thread->tid || own->state == NOT_YET_SEEN)
			continue;
		size_t position = delays->settings->by_thread ?
					  all.count :
					  string_table_id(&names, thread->comm);
		add_row(sched_slot(&all, position), &own->row, thread);
	}
	vector_for_each(row, &all)
		if (row->count)
			vector_push(rows, *row);
	if (rows->count)
		qsort_r(rows->items, rows->count, sizeof *rows->items, compare_rows,
			(void *)delays->settings);
}
