#include "capture/stages/follower.h"

#include <errno.h>

#include "capture/target/describe.h"
#include "capture/target/procfs.h"

// An EXIT record tells of one thread, and samples still follow it. So a process is forgotten only
// once /proc has shown it gone, and the records have caught up with that moment.
struct followed_process {
	uint64_t generation; // The follower's, when the process was last known to be up to date.
	bool has_exit_record; // Of its main thread.
	bool may_have_exited;
	bool is_in_exec; // Its new program is not mapped yet.
	uint64_t gone_ns;
};

struct follower {
	struct stage stage;
	const struct capture_plan *plan;
	struct target_pauser *pauser;
	struct notes *notes;
	struct outbox outbox;
	bool takes_all; // The kernel gives only the target's records.
	struct id_map processes;
	// Sets: the processes of which only some threads are the target, and those threads.
	struct id_map partial_processes, chosen_threads;
	uint64_t generation;
	uint64_t doubt_again_ns; // Or 0.
	uint64_t next_purge_ns;
	int32_t exec_pid; // Its command line is to be read once its exec has been passed on; or 0.
};

static struct followed_process *add_process(struct follower *follower, int32_t pid,
					    uint64_t time_ns)
{
	struct id_entry *entry = id_map_put(&follower->processes, pid);
	if (!entry->pointer)
		entry->pointer = NEW(struct followed_process);
	struct followed_process *process = entry->pointer;
	*process = (struct followed_process){ .generation = follower->generation };
	if (follower->pauser)
		target_pauser_add_process(follower->pauser, pid,
					  stamp_now_ns(follower->plan->host->clock) - time_ns);
	return process;
}

static void forget(struct follower *follower, int32_t pid)
{
	free(id_map_get(&follower->processes, pid));
	id_map_remove(&follower->processes, pid);
	id_map_remove(&follower->partial_processes, pid);
	if (follower->pauser)
		target_pauser_remove_process(follower->pauser, pid);
}

static void describe(struct follower *follower, int32_t pid, uint64_t time_ns)
{
	const struct followed_process *known = id_map_get(&follower->processes, pid);
	bool in_doubt = known && known->may_have_exited;
	const struct sample_extras *extras = &follower->plan->settings->extras;
	struct description how = { !known, extras->address || extras->data_mappings };
	bool lives = describe_process(&follower->outbox, pid, how);
	add_process(follower, pid, time_ns)->may_have_exited = in_doubt || !lives;
}

static void describe_target(struct follower *follower, const u32_vector *pids)
{
	const struct capture_plan *plan = follower->plan;
	if (plan->command_pid) {
		describe_command(&follower->outbox, plan->command_pid);
		add_process(follower, plan->command_pid, stamp_now_ns(plan->host->clock));
	}
	vector_for_each(tid, &plan->settings->target.tids) {
		id_map_put(&follower->partial_processes, procfs_read_status((int32_t)*tid, "Tgid"));
		id_map_put(&follower->chosen_threads, *tid);
	}
	vector_for_each(pid, pids)
		if ((int32_t)*pid > 0 && !id_map_get(&follower->processes, *pid))
			describe(follower, (int32_t)*pid, stamp_now_ns(plan->host->clock));
}

static void destroy(struct stage *stage)
{
	struct follower *follower = CONTAINER_OF(stage, struct follower, stage);
	id_map_for_each(entry, &follower->processes)
		free(entry->pointer);
	id_map_deinit(&follower->processes);
	id_map_deinit(&follower->partial_processes);
	id_map_deinit(&follower->chosen_threads);
	free(follower);
}

// Each process is read from /proc again when it is next sampled.
static void doubt(struct follower *follower)
{
	follower->generation++;
	id_map_for_each(entry, &follower->processes)
		((struct followed_process *)entry->pointer)->may_have_exited = true;
}

// A loss can be known before the records that precede it have come by. An exec among those undoes
// what /proc has told, so it is asked once more when they have caught up.
static void take_loss(struct follower *follower)
{
	notes_add(
		follower->notes,
		"records of mappings and new tasks were lost, so /proc is read again; processes that have exited may lack names");
	doubt(follower);
	follower->doubt_again_ns = stamp_now_ns(follower->plan->host->clock);
}

static void purge(struct follower *follower, uint64_t time_ns)
{
	follower->next_purge_ns = time_ns + NS_PER_S / 2;
	SCOPED(vector_release) u32_vector forgotten = { 0 };
	id_map_for_each(entry, &follower->processes) {
		struct followed_process *process = entry->pointer;
		if (process->gone_ns && process->gone_ns < time_ns)
			vector_push(&forgotten, entry->key);
		else if (process->may_have_exited && !process->gone_ns &&
			 kill((pid_t)entry->key, 0) != 0 && errno == ESRCH)
			process->gone_ns = stamp_now_ns(follower->plan->host->clock);
	}
	vector_for_each(pid, &forgotten)
		forget(follower, (int32_t)*pid);
}

static void catch_up(struct follower *follower, uint64_t time_ns)
{
	if (follower->doubt_again_ns && time_ns >= follower->doubt_again_ns) {
		follower->doubt_again_ns = 0;
		doubt(follower);
	}
	if (time_ns >= follower->next_purge_ns)
		purge(follower, time_ns);
}

// The records know of one that was alive at the end, even if it has since forked and exited.
static void tell_of_survivors(const struct follower *follower)
{
	int32_t command_pid = follower->plan->command_pid;
	struct task_stat stat;
	if (!command_pid || procfs_read_stat(command_pid, command_pid, &stat))
		return;
	bool any_was_alive = false;
	id_map_for_each(entry, &follower->processes) {
		const struct followed_process *process = entry->pointer;
		int32_t pid = (int32_t)entry->key;
		if (pid == command_pid || process->gone_ns || process->has_exit_record)
			continue;
		any_was_alive |= !process->may_have_exited;
		if (procfs_read_stat(pid, pid, &stat) && !task_stat_has_exited(&stat)) {
			notes_add(
				follower->notes,
				"the command has exited and left %s running as pid %d, which is recorded no further; attach to it with -p %d",
				stat.comm, pid, pid);
			return;
		}
	}
	if (any_was_alive)
		notes_add(
			follower->notes,
			"a process that the command started was still running when that exited, and is recorded no further; attach to a daemon with -p");
}

static bool follows(const struct follower *follower, int32_t pid)
{
	return follower->takes_all || id_map_get(&follower->processes, pid);
}

static bool forker_is_target(const struct follower *follower, const struct task_record *task)
{
	const struct capture_settings *settings = follower->plan->settings;
	if (follower->takes_all)
		return true;
	if (settings->no_inherit || !follows(follower, task->parent_pid))
		return false;
	return !id_map_find(&follower->partial_processes, task->parent_pid) ||
	       id_map_find(&follower->chosen_threads, task->parent_tid);
}

static bool admit_fork(struct follower *follower, const struct stage_item *item)
{
	const struct task_record *task = &item->side.task;
	if (task->pid != task->tid || task->pid <= 0) {
		if (id_map_find(&follower->chosen_threads, task->parent_tid))
			id_map_put(&follower->chosen_threads, task->tid);
		return follows(follower, task->pid);
	}
	if (!forker_is_target(follower, task)) {
		forget(follower, task->pid); // The id may have been the target's before.
		return false;
	}
	// A child has its parent's mappings, so it is no better known than that.
	const struct followed_process *parent = id_map_get(&follower->processes, task->parent_pid);
	uint64_t generation = parent ? parent->generation : UINT64_MAX;
	add_process(follower, task->pid, item->record.time_ns)->generation = generation;
	return true;
}

static bool admit_comm(struct follower *follower, const struct stage_item *item)
{
	const struct comm_record *comm = &item->side.comm;
	if (!follows(follower, comm->pid))
		return false;
	if (comm->is_exec && comm->pid > 0) {
		add_process(follower, comm->pid, item->record.time_ns)->is_in_exec = true;
		follower->exec_pid = follower->plan->uses_tracer ? 0 : comm->pid;
	}
	return true;
}

static void admit_sample(struct follower *follower, const struct sample_fields *fields)
{
	const struct followed_process *process = id_map_get(&follower->processes, fields->pid);
	if (fields->pid > 0 && (!process || process->generation != follower->generation))
		describe(follower, fields->pid, fields->time_ns);
}

// Whether the item belongs in the recording.
static bool admit(struct follower *follower, const struct stage_item *item)
{
	const struct side_record *side = &item->side;
	if (follower->exec_pid)
		describe_command_line(&follower->outbox, follower->exec_pid);
	follower->exec_pid = 0;
	struct followed_process *process;
	switch (item->record.type) {
	case PERF_RECORD_SAMPLE:
		admit_sample(follower, &item->fields);
		return true;
	case PERF_RECORD_FORK:
		return admit_fork(follower, item);
	case PERF_RECORD_COMM:
		return admit_comm(follower, item);
	case PERF_RECORD_EXIT:
		id_map_remove(&follower->chosen_threads, side->task.tid);
		process = id_map_get(&follower->processes, side->task.pid);
		// The exec of a setuid program closes the task's own events, and tells of that as
		// an exit. Events on a CPU go on seeing it.
		if (process && process->is_in_exec &&
		    (follower->plan->uses_tracer || follower->takes_all))
			return false;
		if (process && side->task.pid == side->task.tid)
			process->may_have_exited = process->has_exit_record = true;
		return follows(follower, side->task.pid);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if ((process = id_map_get(&follower->processes, side->mapping.pid)))
			process->is_in_exec = false;
		return follows(follower, side->mapping.pid);
	case PERF_RECORD_NAMESPACES:
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		return follows(follower, side->id.pid);
	case RECORD_END:
		tell_of_survivors(follower);
		return true;
	case RECORD_MAPPINGS_LOST:
		take_loss(follower);
		return true;
	case RECORD_DRAINED:
		catch_up(follower, item->record.time_ns);
		return true;
	default:
		return true;
	}
}

static void put(struct stage *stage, struct stage_item *item)
{
	struct follower *follower = CONTAINER_OF(stage, struct follower, stage);
	follower->outbox.time_ns = MAX(follower->outbox.time_ns, item->record.time_ns);
	bool admitted = admit(follower, item);
	outbox_send(&follower->outbox, stage->next);
	if (admitted)
		stage_pass(stage, item);
}

struct stage *follower_create(const struct follower_settings *settings, const u32_vector *pids,
			      struct stage *next)
{
	struct follower *follower = NEW(struct follower);
	*follower = (struct follower){
		.stage = { put, destroy, next },
		.plan = settings->plan,
		.pauser = settings->pauser,
		.notes = settings->notes,
		.outbox.recording = settings->recording,
		.takes_all = target_is_cpu_wide(&settings->plan->settings->target),
	};
	describe_target(follower, pids);
	outbox_send(&follower->outbox, next);
	return &follower->stage;
}
