#include "capture/stages/follower.h"

#include <errno.h>

#include "capture/target/describe.h"
#include "capture/target/procfs.h"

// An EXIT record tells of one thread, and samples still follow it. So a process is forgotten only
// once /proc has shown it gone, and the records have caught up with that moment.
struct process {
	uint64_t generation; // The follower's, when the process was last known to be up to date.
	bool may_have_exited;
	uint64_t gone_ns;
};

struct follower {
	const struct plan *plan;
	struct outbox *outbox;
	struct target_pauser *pauser;
	bool takes_all; // The kernel gives only the target's records.
	struct id_map processes;
	// Sets: the processes of which only some threads are the target, and those threads.
	struct id_map partial_processes, chosen_threads;
	uint64_t generation;
	uint64_t doubt_again_ns; // Or 0.
	uint64_t next_purge_ns;
	int32_t exec_pid; // Its command line is to be read once its exec has been passed on; or 0.
};

static struct process *add_process(struct follower *follower, int32_t pid, uint64_t time_ns)
{
	struct id_entry *entry = id_map_put(&follower->processes, pid);
	if (!entry->pointer)
		entry->pointer = NEW(struct process);
	struct process *process = entry->pointer;
	*process = (struct process){ .generation = follower->generation };
	if (follower->pauser)
		target_pauser_add_process(follower->pauser, pid,
					  stamp_now_ns(follower->plan->clock) - time_ns);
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
	const struct process *known = id_map_get(&follower->processes, pid);
	bool in_doubt = known && known->may_have_exited;
	const struct sample_extras *extras = &follower->plan->settings->extras;
	struct description how = { !known, extras->address || extras->data_mappings };
	bool lives = describe_process(follower->outbox, pid, how);
	add_process(follower, pid, time_ns)->may_have_exited = in_doubt || !lives;
}

static void describe_target(struct follower *follower)
{
	const struct plan *plan = follower->plan;
	const struct target *target = &plan->settings->target;
	SCOPED(vector_release) u32_vector pids = { 0 };
	if (plan->command_pid) {
		describe_command(follower->outbox, plan->command_pid);
		add_process(follower, plan->command_pid, stamp_now_ns(plan->clock));
	} else if (plan->cgroups.count) {
		vector_for_each(cgroup, &plan->cgroups)
			cgroup_list_processes(cgroup->fd, &pids);
	} else if (target_is_cpu_wide(target)) {
		machine_list_processes(&pids);
	}
	vector_for_each(pid, &target->pids)
		vector_push(&pids, *pid);
	vector_for_each(tid, &target->tids) {
		int64_t pid = procfs_read_status((int32_t)*tid, "Tgid");
		vector_push(&pids, pid);
		id_map_put(&follower->partial_processes, pid);
		id_map_put(&follower->chosen_threads, *tid);
	}
	vector_for_each(pid, &pids)
		if ((int32_t)*pid > 0 && !id_map_get(&follower->processes, *pid))
			describe(follower, (int32_t)*pid, stamp_now_ns(plan->clock));
}

struct follower *follower_create(const struct plan *plan, struct outbox *outbox,
				 struct target_pauser *pauser)
{
	struct follower *follower = NEW(struct follower);
	*follower = (struct follower){ .plan = plan,
				       .outbox = outbox,
				       .pauser = pauser,
				       .takes_all = target_is_cpu_wide(&plan->settings->target) };
	describe_target(follower);
	return follower;
}

void follower_destroy(struct follower *follower)
{
	if (!follower)
		return;
	id_map_for_each(entry, &follower->processes)
		free(entry->pointer);
	id_map_deinit(&follower->processes);
	id_map_deinit(&follower->partial_processes);
	id_map_deinit(&follower->chosen_threads);
	free(follower);
}

static void doubt(struct follower *follower)
{
	follower->generation++;
	id_map_for_each(entry, &follower->processes)
		((struct process *)entry->pointer)->may_have_exited = true;
}

// A loss can be known before the records that precede it have come by. An exec among those undoes
// what /proc has told, so it is asked once more when they have caught up.
void follower_doubt_all(struct follower *follower)
{
	doubt(follower);
	follower->doubt_again_ns = stamp_now_ns(follower->plan->clock);
}

static void purge(struct follower *follower, uint64_t time_ns)
{
	follower->next_purge_ns = time_ns + NS_PER_S / 2;
	SCOPED(vector_release) u32_vector forgotten = { 0 };
	id_map_for_each(entry, &follower->processes) {
		struct process *process = entry->pointer;
		if (process->gone_ns && process->gone_ns < time_ns)
			vector_push(&forgotten, entry->key);
		else if (process->may_have_exited && !process->gone_ns &&
			 kill((pid_t)entry->key, 0) != 0 && errno == ESRCH)
			process->gone_ns = stamp_now_ns(follower->plan->clock);
	}
	vector_for_each(pid, &forgotten)
		forget(follower, (int32_t)*pid);
}

static void end_round(struct follower *follower, uint64_t time_ns)
{
	if (follower->doubt_again_ns && time_ns >= follower->doubt_again_ns) {
		follower->doubt_again_ns = 0;
		doubt(follower);
	}
	if (time_ns >= follower->next_purge_ns)
		purge(follower, time_ns);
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

static bool admit_fork(struct follower *follower, const struct item *item)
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
	const struct process *parent = id_map_get(&follower->processes, task->parent_pid);
	uint64_t generation = parent ? parent->generation : UINT64_MAX;
	add_process(follower, task->pid, item->record.time_ns)->generation = generation;
	return true;
}

static bool admit_comm(struct follower *follower, const struct item *item)
{
	const struct comm_record *comm = &item->side.comm;
	if (!follows(follower, comm->pid))
		return false;
	if (comm->is_exec && comm->pid > 0) {
		add_process(follower, comm->pid, item->record.time_ns);
		follower->exec_pid = follower->plan->tracer ? 0 : comm->pid;
	}
	return true;
}

static void admit_sample(struct follower *follower, const struct sample_fields *fields)
{
	const struct process *process = id_map_get(&follower->processes, fields->pid);
	if (fields->pid > 0 && (!process || process->generation != follower->generation))
		describe(follower, fields->pid, fields->time_ns);
}

bool follower_admit(struct follower *follower, const struct item *item)
{
	const struct side_record *side = &item->side;
	if (follower->exec_pid)
		describe_command_line(follower->outbox, follower->exec_pid);
	follower->exec_pid = 0;
	struct process *process;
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
		if (process && side->task.pid == side->task.tid)
			process->may_have_exited = true;
		return follows(follower, side->task.pid);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return follows(follower, side->mapping.pid);
	case PERF_RECORD_NAMESPACES:
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		return follows(follower, side->id.pid);
	case RECORD_FINISHED_ROUND:
		end_round(follower, item->record.time_ns);
		return true;
	default:
		return true;
	}
}
