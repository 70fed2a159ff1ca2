#include "capture/stages/switch_waits.h"

#include "capture/target/blocked_thread_poller.h"
#include "capture/target/procfs.h"

enum {
	// The records lag behind, so a poll may belong to a wait that they have yet to tell of.
	PENDING_POLLS = 4,
	// The share of the time that may go into polls, and how much of it can be saved up.
	POLL_COST_DIVISOR = 20,
	MAX_POLL_CREDIT_NS = 50000000,
};

struct timed_poll {
	struct blocked_thread poll;
	uint64_t began_ns, ended_ns;
};

struct thread {
	struct thread_id id;
	bool is_away, is_runnable, has_exited, wants_poll;
	uint64_t left_ns; // When it went away or exited.
	uint64_t counted_from; // The same or a later sweep, in counted time.
	uint64_t summed_ns; // Short waits since the last sample, from a random offset.
	struct timed_poll polls[PENDING_POLLS]; // Oldest first.
	size_t poll_count;
};

struct ended_wait {
	struct thread_id thread;
	int32_t cpu;
	uint64_t time_ns, length_ns;
	bool was_runnable, summed, unfinished;
	struct blocked_thread poll; // Its chunk is held, or NULL.
};

struct switch_waits {
	const struct event_desc *event;
	struct stamp_clock clock;
	uint64_t threshold_ns;
	bool sees_all_children; // Each thread that a FORK record tells of will have switch records.
	struct id_map threads;
	// Counted time stands still while the capture is paused or the target held.
	bool time_runs;
	uint64_t counted_ns, now_ns;
	VECTOR(int32_t) to_poll;
	int64_t poll_credit_ns;
	uint64_t last_round_ns, next_purge_ns;
	VECTOR(struct ended_wait) ended;
	size_t handed_out;
};

static struct thread *get_thread(struct switch_waits *waits, struct thread_id id)
{
	struct id_entry *entry = id_map_put(&waits->threads, id.tid);
	if (!entry->pointer) {
		struct thread *thread = entry->pointer = NEW(struct thread);
		thread->summed_ns = hash_mix(waits->now_ns, id.tid) % waits->threshold_ns;
	}
	struct thread *thread = entry->pointer;
	thread->id = id;
	return thread;
}

static void drop_oldest_poll(struct thread *thread)
{
	chunk_drop(thread->polls[0].poll.chunk);
	thread->poll_count--;
	memmove(thread->polls, thread->polls + 1, thread->poll_count * sizeof *thread->polls);
}

static void destroy_thread(struct thread *thread)
{
	while (thread && thread->poll_count)
		drop_oldest_poll(thread);
	free(thread);
}

static void forget_thread(struct switch_waits *waits, int32_t tid)
{
	destroy_thread(id_map_get(&waits->threads, tid));
	id_map_remove(&waits->threads, tid);
}

static void leave(struct switch_waits *waits, struct thread *thread, bool is_runnable)
{
	if (thread->has_exited)
		return;
	thread->is_away = true;
	thread->is_runnable = is_runnable;
	thread->left_ns = waits->now_ns;
	thread->counted_from = waits->counted_ns;
	if (!is_runnable && !thread->wants_poll)
		vector_push(&waits->to_poll, thread->id.tid);
	thread->wants_poll |= !is_runnable;
}

static void list_blocked_threads(struct switch_waits *waits, const struct plan *plan)
{
	const struct target *target = &plan->settings->target;
	SCOPED(vector_release) thread_vector threads = { 0 };
	SCOPED(vector_release) u32_vector pids = { 0 };
	target_list_threads(target, &threads);
	vector_for_each(cgroup, &plan->cgroups)
		cgroup_list_processes(cgroup->fd, &pids);
	if (target_is_cpu_wide(target) && !target->cgroups.count)
		machine_list_processes(&pids);
	vector_for_each(pid, &pids)
		process_list_threads((int32_t)*pid, &threads);
	vector_for_each(id, &threads) {
		struct task_stat stat;
		if (procfs_read_stat(id->pid, id->tid, &stat) && stat.state != 'R' &&
		    !task_stat_has_exited(&stat))
			leave(waits, get_thread(waits, *id), false);
	}
}

struct switch_waits *switch_waits_create(const struct plan *plan, const struct event_desc *event)
{
	struct switch_waits *waits = NEW(struct switch_waits);
	waits->event = event;
	waits->clock = plan->clock;
	waits->threshold_ns = plan_wait_threshold_ns(plan);
	waits->poll_credit_ns = MAX_POLL_CREDIT_NS;
	waits->sees_all_children =
		!plan->settings->no_inherit && !plan->settings->target.tids.count;
	list_blocked_threads(waits, plan);
	return waits;
}

static void forget_ended(struct switch_waits *waits)
{
	vector_for_each(wait, &waits->ended)
		chunk_drop(wait->poll.chunk);
	waits->ended.count = waits->handed_out = 0;
}

void switch_waits_destroy(struct switch_waits *waits)
{
	if (!waits)
		return;
	id_map_for_each(entry, &waits->threads)
		destroy_thread(entry->pointer);
	id_map_deinit(&waits->threads);
	forget_ended(waits);
	vector_deinit(&waits->ended);
	vector_deinit(&waits->to_poll);
	free(waits);
}

// One that was taken during the thread's present wait, up to `until_ns`; or NULL.
static const struct blocked_thread *find_poll(struct thread *thread, uint64_t until_ns)
{
	while (thread->poll_count && thread->polls[0].began_ns < thread->left_ns)
		drop_oldest_poll(thread);
	bool found = thread->poll_count && thread->polls[0].ended_ns <= until_ns;
	return found && !thread->is_runnable ? &thread->polls[0].poll : NULL;
}

static void take_poll(struct switch_waits *waits, struct thread *thread)
{
	find_poll(thread, 0);
	if (thread->poll_count == PENDING_POLLS)
		return;
	struct timed_poll *timed = &thread->polls[thread->poll_count];
	timed->began_ns = stamp_now_ns(waits->clock);
	thread->poll_count += blocked_thread_poll(thread->id, &timed->poll);
	timed->ended_ns = stamp_now_ns(waits->clock);
	waits->poll_credit_ns -= (int64_t)(timed->ended_ns - timed->began_ns);
}

static void take_polls(struct switch_waits *waits)
{
	uint64_t earned_ns = (waits->now_ns - waits->last_round_ns) / POLL_COST_DIVISOR;
	waits->last_round_ns = waits->now_ns;
	waits->poll_credit_ns =
		MIN(waits->poll_credit_ns + (int64_t)earned_ns, (int64_t)MAX_POLL_CREDIT_NS);
	size_t done = 0;
	for (; done < waits->to_poll.count && waits->poll_credit_ns > 0; done++) {
		struct thread *thread = id_map_get(&waits->threads, waits->to_poll.items[done]);
		if (!thread || thread->has_exited)
			continue;
		thread->wants_poll = false;
		take_poll(waits, thread);
	}
	if (!done)
		return;
	waits->to_poll.count -= done;
	memmove(waits->to_poll.items, waits->to_poll.items + done,
		waits->to_poll.count * sizeof *waits->to_poll.items);
}

static void account(struct switch_waits *waits, struct thread *thread, int32_t cpu, bool unfinished)
{
	struct ended_wait wait = {
		.thread = thread->id,
		.cpu = cpu,
		.time_ns = waits->now_ns,
		.length_ns = waits->counted_ns - thread->counted_from,
		.was_runnable = thread->is_runnable,
		.unfinished = unfinished,
	};
	thread->counted_from = waits->counted_ns;
	if (wait.length_ns < waits->threshold_ns) {
		thread->summed_ns += wait.length_ns;
		if (thread->summed_ns < waits->threshold_ns)
			return;
		thread->summed_ns -= waits->threshold_ns;
		wait.length_ns = waits->threshold_ns;
		wait.summed = true;
	}
	const struct blocked_thread *poll =
		find_poll(thread, unfinished ? UINT64_MAX : waits->now_ns);
	if (poll) {
		wait.poll = *poll;
		chunk_hold(poll->chunk);
	}
	vector_push(&waits->ended, wait);
}

static void sweep(struct switch_waits *waits)
{
	id_map_for_each(entry, &waits->threads) {
		struct thread *thread = entry->pointer;
		if (!thread->is_away)
			continue;
		if (!thread->is_runnable && !find_poll(thread, UINT64_MAX))
			take_poll(waits, thread);
		account(waits, thread, 0, true);
	}
}

// A thread still switches for a moment after its EXIT record, so it is remembered for a while.
static void purge(struct switch_waits *waits)
{
	waits->next_purge_ns = waits->now_ns + NS_PER_S;
	SCOPED(vector_release) u32_vector gone = { 0 };
	id_map_for_each(entry, &waits->threads) {
		const struct thread *thread = entry->pointer;
		if (thread->has_exited && thread->left_ns + NS_PER_S < waits->now_ns)
			vector_push(&gone, entry->key);
	}
	vector_for_each(tid, &gone)
		forget_thread(waits, (int32_t)*tid);
}

static void take_switch(struct switch_waits *waits, const struct side_record *side)
{
	if (side->id.tid <= 0)
		return;
	struct thread *thread = get_thread(waits, (struct thread_id){ side->id.pid, side->id.tid });
	if (side->switched.out) {
		leave(waits, thread, side->switched.preempted);
	} else if (thread->is_away) {
		account(waits, thread, MAX(side->id.cpu, 0), false);
		thread->is_away = false;
	}
}

void switch_waits_put(struct switch_waits *waits, const struct item *item)
{
	const struct side_record *side = &item->side;
	if (item->record.time_ns > waits->now_ns) {
		waits->counted_ns += waits->time_runs ? item->record.time_ns - waits->now_ns : 0;
		waits->now_ns = item->record.time_ns;
	}
	struct thread *thread;
	switch (item->record.type) {
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		take_switch(waits, side);
		break;
	case PERF_RECORD_COMM:
		// A thread that execs takes the place of a main thread that has exited.
		if (side->comm.is_exec)
			forget_thread(waits, side->comm.tid);
		break;
	case PERF_RECORD_FORK:
		forget_thread(waits, side->task.tid);
		if (waits->sees_all_children && side->task.tid > 0)
			leave(waits,
			      get_thread(waits,
					 (struct thread_id){ side->task.pid, side->task.tid }),
			      true);
		break;
	case PERF_RECORD_EXIT:
		thread = get_thread(waits, (struct thread_id){ side->task.pid, side->task.tid });
		thread->has_exited = true;
		thread->is_away = false;
		thread->left_ns = waits->now_ns;
		break;
	case RECORD_TIME_RUNS:
	case RECORD_TIME_STOPS:
		waits->time_runs = item->record.type == RECORD_TIME_RUNS;
		break;
	case RECORD_SWEEP:
		sweep(waits);
		break;
	case RECORD_FINISHED_ROUND:
		take_polls(waits);
		if (waits->now_ns >= waits->next_purge_ns)
			purge(waits);
		break;
	default:
		break;
	}
}

bool switch_waits_take(struct switch_waits *waits, struct item *out)
{
	if (waits->handed_out == waits->ended.count) {
		forget_ended(waits);
		return false;
	}
	const struct ended_wait *wait = &waits->ended.items[waits->handed_out++];
	const struct blocked_thread *poll = &wait->poll;
	out->record = (struct record){ .type = PERF_RECORD_SAMPLE,
				       .misc = PERF_RECORD_MISC_USER,
				       .chunk = poll->chunk,
				       .event = waits->event,
				       .time_ns = wait->time_ns };
	out->fields = (struct sample_fields){
		.cpumode = PERF_RECORD_MISC_USER,
		.pid = wait->thread.pid,
		.tid = wait->thread.tid,
		.cpu = wait->cpu,
		.ip = poll->ip,
		.time_ns = wait->time_ns,
		.id = waits->event->ids.items[0],
		.period = wait->length_ns,
		.stack = poll->chunk ? poll->stack :
				       (struct raw_stack){ .end = STACK_CUT_UNAVAILABLE },
		.wait = { .reason = wait->was_runnable ? WAIT_CPU :
				    poll->chunk	       ? poll->reason :
							 WAIT_UNKNOWN,
			  .runqueue_ns = wait->was_runnable ? wait->length_ns : 0,
			  .summed = wait->summed,
			  .unfinished = wait->unfinished },
	};
	return true;
}
