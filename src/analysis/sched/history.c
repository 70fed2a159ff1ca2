#include "analysis/sched/history.h"

static bool allows(const u32_vector *allowed, int32_t number)
{
	vector_for_each(each, allowed)
		if (*each == (uint32_t)number)
			return true;
	return !allowed->count;
}

static bool is_chosen(const struct history_settings *settings, const struct sched_thread *thread)
{
	return allows(&settings->pids, thread->pid) && allows(&settings->tids, thread->tid);
}

static bool switch_is_chosen(const struct history_settings *settings,
			     const struct sched_event *event)
{
	if (settings->only_idle && event->thread->tid)
		return false;
	return is_chosen(settings, event->thread) &&
	       (!settings->priorities.count ||
		allows(&settings->priorities, sched_event_details(event).priority));
}

static struct stretch time_wait(const struct thread_history *thread, uint64_t start_ns)
{
	struct stretch stretch = { 0 };
	if (thread->left_ns && thread->left_ns <= start_ns)
		stretch.wait_ns = start_ns - thread->left_ns;
	if (!thread->runnable_ns || thread->runnable_ns > start_ns)
		return stretch;
	stretch.delay_ns = start_ns - thread->runnable_ns;
	if (thread->moved_ns > thread->runnable_ns && thread->moved_ns < start_ns)
		stretch.before_migration_ns = thread->moved_ns - thread->runnable_ns;
	return stretch;
}

static void add_run(struct stretch_totals *totals, uint64_t run_ns)
{
	totals->shortest_ns = totals->count++ ? MIN(totals->shortest_ns, run_ns) : run_ns;
	totals->longest_ns = MAX(totals->longest_ns, run_ns);
	totals->run_ns += run_ns;
	totals->run_squares += (double)run_ns * (double)run_ns;
}

static void add_stretch(struct thread_history *thread, const struct stretch *stretch)
{
	struct stretch_totals *totals = &thread->totals;
	add_run(totals, stretch->run_ns);
	totals->delay_ns += stretch->delay_ns;
	*(thread->state == STATE_RUNNABLE	 ? &totals->preempted_ns :
	  thread->state == STATE_UNINTERRUPTIBLE ? &totals->uninterruptible_ns :
						   &totals->sleep_ns) += stretch->wait_ns;
}

static void handle_switch(struct history *history, const struct sched_event *event)
{
	struct cpu_history *cpu = sched_slot(&history->cpus, event->cpu);
	struct thread_history *thread =
		event->thread->tid ? sched_slot(&history->threads, event->thread->index) :
				     &cpu->idle;
	uint64_t start_ns = cpu->switched_ns <= event->time_ns ? cpu->switched_ns : 0;
	struct stretch stretch = time_wait(thread, start_ns);
	struct sample_extent extent = { start_ns ?: event->time_ns, event->time_ns };
	extent.period = extent.end_ns - extent.start_ns;
	bool in_range = filter_clip(history->filter, event->sample, &extent);
	if (in_range) {
		history->first_ns = MIN(history->first_ns ?: UINT64_MAX, extent.start_ns);
		history->last_ns = MAX(history->last_ns, extent.end_ns);
	}
	stretch.has_exit = event->thread->exiting && !thread->was_exiting;
	stretch.end_ns = extent.end_ns;
	stretch.run_ns = extent.period;
	bool chosen = in_range && switch_is_chosen(history->settings, event);
	if (chosen)
		add_stretch(thread, &stretch);
	thread->state = event->state;
	thread->was_exiting = event->thread->exiting;
	thread->left_ns = event->time_ns;
	thread->runnable_ns = event->state == STATE_RUNNABLE ? event->time_ns : 0;
	thread->moved_ns = 0;
	cpu->switched_ns = event->time_ns;
	if (chosen && history->settings->only_idle && cpu->last_busy)
		add_run(&history->threads.items[cpu->last_busy->index].totals, stretch.run_ns);
	cpu->last_busy = event->thread->tid ? event->thread : NULL;
	history->show(history, event, chosen, &stretch);
}

static void handle(struct sched_trace *trace, const struct sched_event *event)
{
	struct history *history = CONTAINER_OF(trace, struct history, trace);
	if (event->kind == ON_SWITCH)
		handle_switch(history, event);
	if (event->kind != ON_WAKEUP && event->kind != ON_MIGRATION)
		return;
	struct thread_history *thread = sched_slot(&history->threads, event->thread->index);
	bool in_range = filter_in_range(history->filter, event->sample);
	if (event->kind == ON_WAKEUP) {
		thread->runnable_ns = thread->runnable_ns ?: event->time_ns;
	} else {
		thread->moved_ns = event->time_ns;
		thread->totals.migrations += in_range;
	}
	const struct history_settings *settings = history->settings;
	history->show(history, event,
		      in_range && (is_chosen(settings, event->thread) ||
				   is_chosen(settings, event->other)),
		      NULL);
}

struct error *history_init(struct history *history, const struct recording *recording)
{
	return sched_trace_init(&history->trace, recording, handle);
}

void history_deinit(struct history *history)
{
	sched_trace_deinit(&history->trace);
	vector_deinit(&history->threads);
	vector_deinit(&history->cpus);
}
