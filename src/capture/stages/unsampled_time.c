#include "capture/stages/unsampled_time.h"

#include "capture/stages/outbox.h"

// A thread has a clock on each CPU that it visits, and each may be just short of its next tick.
enum { MOST_VISITED_CPUS = 4 };

struct timed_thread {
	struct thread_id id;
	int32_t cpu;
	bool runs;
	// How much longer it may run before a sample is overdue. While it runs, that is counted
	// from the start of counted time.
	uint64_t covered_ns;
};

struct unsampled_time {
	struct stage stage;
	const struct event_desc *event;
	uint64_t period_ns, slack_ns;
	struct id_map threads;
	VECTOR(struct timed_thread *) running;
	// Counted time stands still while the capture is paused or the target held.
	bool time_runs;
	uint64_t counted_ns, now_ns;
	uint64_t next_due_ns; // No sample is overdue before this counted time.
};

bool unsampled_time_is_known(const struct capture_plan *plan)
{
	const struct event *first = &plan->events.items[0].event;
	return plan->gaps & GAP_KERNEL && plan->waits_from_switches && event_counts_time(first) &&
	       first->attr.sample_period && !(first->chosen & CHOSE_PRIVILEGE) &&
	       !(first->attr.sample_type & PERF_SAMPLE_READ);
}

void unsampled_time_mark(struct sample_fields *fields, const struct event_desc *event, uint64_t ip)
{
	static const uint64_t chains[][2] = { { PERF_CONTEXT_KERNEL, UNSAMPLED_IP },
					      { PERF_CONTEXT_KERNEL, TOO_BRIEF_IP } };
	bool has_chain = event->attr.sample_type & PERF_SAMPLE_CALLCHAIN;
	fields->cpumode = PERF_RECORD_MISC_KERNEL;
	fields->ip = ip;
	fields->id = event->ids.items[0];
	fields->stack.callchain =
		(struct word_array){ (const void *)chains[ip == TOO_BRIEF_IP], has_chain ? 2 : 0 };
}

static void pass_sample(struct unsampled_time *time, const struct timed_thread *thread, uint64_t ip,
			uint64_t time_ns, uint64_t period_ns)
{
	struct stage_item sample = {
		.record = { .type = PERF_RECORD_SAMPLE,
			    .misc = PERF_RECORD_MISC_KERNEL,
			    .event = time->event,
			    .time_ns = time_ns },
		.fields = { .pid = thread->id.pid,
			    .tid = thread->id.tid,
			    .cpu = thread->cpu,
			    .time_ns = time_ns,
			    .period = period_ns },
	};
	unsampled_time_mark(&sample.fields, time->event, ip);
	stage_pass(&time->stage, &sample);
}

static void pass_overdue_samples(struct unsampled_time *time)
{
	while (time->next_due_ns <= time->counted_ns) {
		struct timed_thread *first = NULL;
		vector_for_each(thread, &time->running)
			if (!first || (*thread)->covered_ns < first->covered_ns)
				first = *thread;
		time->next_due_ns = first ? first->covered_ns : UINT64_MAX;
		if (!first || first->covered_ns > time->counted_ns)
			return;
		pass_sample(time, first, UNSAMPLED_IP,
			    time->now_ns - (time->counted_ns - first->covered_ns), time->period_ns);
		first->covered_ns += time->period_ns;
	}
}

static struct timed_thread *start_running(struct unsampled_time *time, struct thread_id id,
					  int32_t cpu)
{
	struct id_entry *entry = id_map_put(&time->threads, id.tid);
	if (!entry->pointer)
		entry->pointer =
			memory_copy(&(struct timed_thread){ id, .covered_ns = time->slack_ns },
				    sizeof(struct timed_thread));
	struct timed_thread *thread = entry->pointer;
	thread->cpu = MAX(cpu, 0);
	if (!thread->runs) {
		thread->runs = true;
		thread->covered_ns += time->counted_ns;
		time->next_due_ns = MIN(time->next_due_ns, thread->covered_ns);
		vector_push(&time->running, thread);
	}
	return thread;
}

static struct timed_thread *stop_running(struct unsampled_time *time, int32_t tid)
{
	vector_for_each(thread, &time->running) {
		if ((*thread)->id.tid != tid)
			continue;
		(*thread)->runs = false;
		(*thread)->covered_ns -= time->counted_ns;
		*thread = time->running.items[--time->running.count];
		break;
	}
	return id_map_get(&time->threads, tid);
}

static void take_exit(struct unsampled_time *time, int32_t tid)
{
	SCOPED(memory_release) struct timed_thread *thread = stop_running(time, tid);
	id_map_remove(&time->threads, tid);
	if (thread && thread->covered_ns < time->slack_ns &&
	    time->event->attr.sample_type & PERF_SAMPLE_PERIOD)
		pass_sample(time, thread, TOO_BRIEF_IP, time->now_ns,
			    time->slack_ns - thread->covered_ns);
}

static void forget_threads(struct unsampled_time *time)
{
	id_map_for_each(entry, &time->threads)
		free(entry->pointer);
	id_map_deinit(&time->threads);
	vector_deinit(&time->running);
}

static void put(struct stage *stage, struct stage_item *item)
{
	struct unsampled_time *time = CONTAINER_OF(stage, struct unsampled_time, stage);
	const struct side_record *side = &item->side;
	const struct sample_fields *fields = &item->fields;
	uint32_t type = item->record.type;
	// Samples are then missing for another reason, and so may switches be.
	if (type == PERF_RECORD_LOST || type == PERF_RECORD_THROTTLE)
		forget_threads(time);
	if (item->record.time_ns > time->now_ns) {
		time->counted_ns += time->time_runs ? item->record.time_ns - time->now_ns : 0;
		time->now_ns = item->record.time_ns;
		pass_overdue_samples(time);
	}
	if (type == PERF_RECORD_SAMPLE && item->record.event == time->event)
		start_running(time, (struct thread_id){ fields->pid, fields->tid }, fields->cpu)
			->covered_ns += fields->period;
	else if (type == PERF_RECORD_SWITCH && side->switched.out)
		stop_running(time, side->id.tid);
	else if (type == PERF_RECORD_SWITCH || (type == PERF_RECORD_COMM && side->comm.is_exec))
		start_running(time, (struct thread_id){ side->id.pid, side->id.tid }, side->id.cpu);
	else if (type == PERF_RECORD_EXIT)
		take_exit(time, side->task.tid);
	else if (type == RECORD_TIME_RUNS || type == RECORD_TIME_STOPS)
		time->time_runs = type == RECORD_TIME_RUNS;
	stage_pass(stage, item);
}

static void destroy(struct stage *stage)
{
	struct unsampled_time *time = CONTAINER_OF(stage, struct unsampled_time, stage);
	forget_threads(time);
	free(time);
}

static void put_name(struct outbox *outbox, uint64_t ip, const char *name)
{
	outbox_put(outbox, -1, -1,
		   (struct side_record){
			   .type = PERF_RECORD_KSYMBOL,
			   .ksymbol = { ip, 1, PERF_RECORD_KSYMBOL_TYPE_OOL, .name = name } });
}

void unsampled_time_send_names(const struct recording *recording, struct stage *next)
{
	struct outbox outbox = { recording };
	put_name(&outbox, UNSAMPLED_IP, "[kernel, not sampled]");
	put_name(&outbox, TOO_BRIEF_IP, "[too brief to sample]");
	outbox_send(&outbox, next);
}

struct stage *unsampled_time_create(const struct capture_plan *plan,
				    const struct recording *recording, struct stage *next)
{
	uint64_t period_ns = plan->events.items[0].event.attr.sample_period;
	struct unsampled_time *time = NEW(struct unsampled_time);
	*time = (struct unsampled_time){
		.stage = { put, destroy, next },
		.event = recording->events.items[0],
		.period_ns = period_ns,
		.slack_ns =
			period_ns * (1 + MIN(plan->host->cpus.count, (size_t)MOST_VISITED_CPUS)),
	};
	unsampled_time_send_names(recording, next);
	return &time->stage;
}
