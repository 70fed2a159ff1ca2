#include "capture/stages/switch_waits.h"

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

struct switched_thread {
	struct thread_id id;
	bool is_away, is_runnable, has_exited, wants_poll;
	uint64_t left_ns; // When it went away or exited.
	uint64_t counted_from; // The same or a later sweep, in counted time.
	uint64_t summed_ns; // Short waits since the last sample, from a random offset.
	struct timed_poll polls[PENDING_POLLS]; // Oldest first.
	size_t poll_count;
};

struct switch_waits {
	struct stage stage;
	struct switch_waits_settings settings;
	uint64_t threshold_ns;
	bool sees_all_children; // Each thread that a FORK record tells of will have switch records.
	struct id_map threads;
	// Counted time stands still while the capture is paused or the target held.
	bool time_runs;
	uint64_t counted_ns, now_ns;
	VECTOR(int32_t) to_poll;
	int64_t poll_credit_ns;
	uint64_t last_drain_ns, next_purge_ns;
};

static struct switched_thread *get_thread(struct switch_waits *waits, struct thread_id id)
{
	struct id_entry *entry = id_map_put(&waits->threads, id.tid);
	if (!entry->pointer) {
		struct switched_thread *thread = entry->pointer = NEW(struct switched_thread);
		thread->summed_ns = hash_mix(waits->now_ns, id.tid) % waits->threshold_ns;
	}
	struct switched_thread *thread = entry->pointer;
	thread->id = id;
	return thread;
}

static void drop_oldest_poll(struct switched_thread *thread)
{
	chunk_drop(thread->polls[0].poll.chunk);
	thread->poll_count--;
	memmove(thread->polls, thread->polls + 1, thread->poll_count * sizeof *thread->polls);
}

static void destroy_thread(struct switched_thread *thread)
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

static void leave(struct switch_waits *waits, struct switched_thread *thread, bool is_runnable)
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

static void destroy(struct stage *stage)
{
	struct switch_waits *waits = CONTAINER_OF(stage, struct switch_waits, stage);
	id_map_for_each(entry, &waits->threads)
		destroy_thread(entry->pointer);
	id_map_deinit(&waits->threads);
	vector_deinit(&waits->to_poll);
	free(waits);
}

// One that was taken during the thread's present wait, up to `until_ns`; or NULL.
static const struct blocked_thread *find_poll(struct switched_thread *thread, uint64_t until_ns)
{
	while (thread->poll_count && thread->polls[0].began_ns < thread->left_ns)
		drop_oldest_poll(thread);
	bool found = thread->poll_count && thread->polls[0].ended_ns <= until_ns;
	return found && !thread->is_runnable ? &thread->polls[0].poll : NULL;
}

static void take_poll(struct switch_waits *waits, struct switched_thread *thread)
{
	find_poll(thread, 0);
	if (thread->poll_count == PENDING_POLLS)
		return;
	const struct switch_waits_settings *settings = &waits->settings;
	struct timed_poll *timed = &thread->polls[thread->poll_count];
	timed->began_ns = settings->now_ns(settings->plan->host->clock);
	thread->poll_count += settings->poll(thread->id, &timed->poll);
	timed->ended_ns = settings->now_ns(settings->plan->host->clock);
	waits->poll_credit_ns -= (int64_t)(timed->ended_ns - timed->began_ns);
}

static void take_polls(struct switch_waits *waits)
{
	uint64_t earned_ns = (waits->now_ns - waits->last_drain_ns) / POLL_COST_DIVISOR;
	waits->last_drain_ns = waits->now_ns;
	waits->poll_credit_ns =
		MIN(waits->poll_credit_ns + (int64_t)earned_ns, (int64_t)MAX_POLL_CREDIT_NS);
	size_t done = 0;
	for (; done < waits->to_poll.count && waits->poll_credit_ns > 0; done++) {
		struct switched_thread *thread =
			id_map_get(&waits->threads, waits->to_poll.items[done]);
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

// Passes on a sample for the time that the thread has been away, or adds that to its short waits.
static void account(struct switch_waits *waits, struct switched_thread *thread, int32_t cpu,
		    bool unfinished)
{
	uint64_t length_ns = waits->counted_ns - thread->counted_from;
	bool summed = length_ns < waits->threshold_ns;
	thread->counted_from = waits->counted_ns;
	if (summed) {
		thread->summed_ns += length_ns;
		if (thread->summed_ns < waits->threshold_ns)
			return;
		length_ns = waits->threshold_ns;
		thread->summed_ns -= length_ns;
	}
	static const struct blocked_thread unpolled = { .reason = WAIT_UNKNOWN,
							.object.kind = OBJECT_UNKNOWN,
							.stack.end = STACK_CUT_UNAVAILABLE };
	const struct blocked_thread *poll =
		find_poll(thread, unfinished ? UINT64_MAX : waits->now_ns) ?: &unpolled;
	struct stage_item sample = {
		.record = { .type = PERF_RECORD_SAMPLE,
			    .misc = PERF_RECORD_MISC_USER,
			    .chunk = poll->chunk,
			    .event = waits->settings.event,
			    .time_ns = waits->now_ns },
		.fields = { .cpumode = PERF_RECORD_MISC_USER,
			    .pid = thread->id.pid,
			    .tid = thread->id.tid,
			    .cpu = cpu,
			    .ip = poll->ip,
			    .time_ns = waits->now_ns,
			    .id = waits->settings.event->ids.items[0],
			    .period = length_ns,
			    .stack = poll->stack,
			    .syscall = poll->syscall,
			    .object = poll->object,
			    .wait = { .reason = thread->is_runnable ? WAIT_CPU : poll->reason,
				      .runqueue_ns = thread->is_runnable ? length_ns : 0,
				      .cpu_holder.kind =
					      thread->is_runnable ? OBJECT_UNKNOWN : OBJECT_NONE,
				      .summed = summed,
				      .unfinished = unfinished } },
	};
	if (poll->object.kind == OBJECT_LOCK && !unfinished)
		sample.fields.object.id = 0; // The lock may have changed hands since the poll.
	stage_pass(&waits->stage, &sample);
}

static bool names_lock_owner(const struct blocked_thread *poll)
{
	return poll && poll->object.kind == OBJECT_LOCK && poll->object.id;
}

static void sweep(struct switch_waits *waits)
{
	id_map_for_each(entry, &waits->threads) {
		struct switched_thread *thread = entry->pointer;
		if (!thread->is_away)
			continue;
		// A lock may have another owner by now.
		while (names_lock_owner(find_poll(thread, UINT64_MAX)))
			drop_oldest_poll(thread);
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
		const struct switched_thread *thread = entry->pointer;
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
	struct switched_thread *thread =
		get_thread(waits, (struct thread_id){ side->id.pid, side->id.tid });
	if (side->switched.out) {
		leave(waits, thread, side->switched.preempted);
	} else if (thread->is_away) {
		account(waits, thread, MAX(side->id.cpu, 0), false);
		thread->is_away = false;
	}
}

static void put(struct stage *stage, struct stage_item *item)
{
	struct switch_waits *waits = CONTAINER_OF(stage, struct switch_waits, stage);
	const struct side_record *side = &item->side;
	if (item->record.time_ns > waits->now_ns) {
		waits->counted_ns += waits->time_runs ? item->record.time_ns - waits->now_ns : 0;
		waits->now_ns = item->record.time_ns;
	}
	struct switched_thread *thread;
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
		if (side->task.synthesized)
			break;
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
	case RECORD_DRAINED:
		take_polls(waits);
		if (waits->now_ns >= waits->next_purge_ns)
			purge(waits);
		break;
	default:
		break;
	}
	stage_pass(stage, item);
}

struct stage *switch_waits_create(const struct switch_waits_settings *settings,
				  const thread_vector *blocked, struct stage *next)
{
	const struct capture_settings *asked = settings->plan->settings;
	struct switch_waits *waits = NEW(struct switch_waits);
	*waits = (struct switch_waits){
		.stage = { put, destroy, next },
		.settings = *settings,
		.threshold_ns = plan_wait_threshold_ns(settings->plan),
		.sees_all_children = !asked->no_inherit && !asked->target.tids.count,
		.poll_credit_ns = MAX_POLL_CREDIT_NS,
	};
	vector_for_each(id, blocked)
		leave(waits, get_thread(waits, *id), false);
	return &waits->stage;
}
