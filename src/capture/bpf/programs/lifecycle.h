// The programs that mark threads, and follow them from fork to exit.
#pragma once

#include "scheduler_time.h"
#include "walker_calls.h"

enum { MAX_COMMAND_LINE = ARENA_SLACK };

// The recorder runs this first. BPF sees the root namespace, and the recorder may be in another.
SEC("syscall")
int locate_recorder(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	control.recorder_tgid = task->tgid;
	control.recorder_level = BPF_CORE_READ(pid, level);
	control.recorder_namespace = pid_at_level(pid, control.recorder_level).namespace;
	return 0;
}

SEC("iter/task")
int visit_task(struct task_iteration *context)
{
	struct task_struct *task = context->task;
	if (!task)
		return 0;
	if (control.visit == VISIT_CLOSE)
		report_unsampled_time(task);
	if (control.visit == VISIT_SETTLE || control.visit == VISIT_CLOSE) {
		settle_cpu_time(task);
		return 0;
	}
	if (control.visit == VISIT_WALKERS) {
		copy_walker(task, task);
		return 0;
	}
	if (control.visit != VISIT_ALL &&
	    control.visit_id != (control.visit == VISIT_THREAD ? visible_id(task) :
								 visible_id(task->group_leader)))
		return 0;
	control.visit_found++;
	if (thread_find(task))
		return 0;
	if (thread_adopt(task, control.visit == VISIT_FROM_EXEC))
		control.visit_added++;
	else
		control.visit_failed += !task->exit_state;
	return 0;
}

// sched_process_fork would miss the threads that io_uring starts.
SEC("tp_btf/task_newtask")
int on_fork(uint64_t *arguments)
{
	struct task_struct *parent_task = bpf_get_current_task_btf(), *task = (void *)arguments[0];
	struct thread *parent = thread_find(parent_task);
	if (settings.everyone ? !visible_id(task) : !parent || !settings.inherit)
		return 0;
	struct thread *thread = thread_adopt(task, parent && parent->before_exec);
	if (!thread)
		return 0;
	if (parent_task->tgid != task->tgid)
		copy_walker(parent_task, task);
	thread->asleep = false;
	thread->cpu = bpf_get_smp_processor_id();
	uint64_t sp = user_stack_pointer(task);
	if (sp != user_stack_pointer(parent_task)) {
		thread->first_sp = sp;
	} else if (parent) {
		thread->first_sp = parent->first_sp;
		thread->stack = parent->stack;
	}
	return 0;
}

// A process may be gone before anyone could read its arguments from /proc.
INLINE void report_command_line(void *context, struct task_struct *task, struct thread *thread)
{
	uint64_t start = task->mm->arg_start;
	uint64_t length = MIN(task->mm->arg_end - start, MAX_COMMAND_LINE);
	uint64_t size = entry_room(SHORT_ENTRY_SIZE + length);
	struct slot slot = { 0 };
	if (!ring_reserve_on_cpu(size, &slot)) {
		__sync_fetch_and_add(&control.lost_command_lines, 1);
		return;
	}
	struct entry *entry = short_entry_write(&slot, size, ENTRY_COMMAND_LINE, task, thread);
	void *arguments = arena_at(slot.offset + SHORT_ENTRY_SIZE);
	barrier_var(length);
	if (!entry || !arguments || length > MAX_COMMAND_LINE)
		return;
	entry->time_ns = bpf_ktime_get_ns();
	entry->command_line_size = length;
	bpf_probe_read_user(arguments, length, (void *)start);
	ring_commit_and_wake(context, entry, &slot);
}

SEC("tp_btf/sched_process_exec")
int on_exec(uint64_t *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct thread *thread = thread_find(task);
	if (!thread)
		return 0;
	if (thread->before_exec)
		thread_start_count(thread, task);
	thread->before_exec = false;
	forget_walker(task);
	thread->first_sp = 0;
	thread->stack = (struct stack_extent){ 0 };
	thread_identify(thread, task); // Any thread that calls exec becomes the main one.
	if (settings.command_lines && is_target(task, thread))
		report_command_line(arguments, task, thread);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int on_exit(uint64_t *arguments)
{
	report_unsampled_time((void *)arguments[0]);
	struct task_struct *task = (void *)arguments[0];
	settle_cpu_time(task);
	struct thread *leader = thread_find(task->group_leader);
	if (leader)
		leader->sibling_exit_ns = bpf_ktime_get_ns();
	return 0;
}

// At exit the scheduler has not yet counted the last time slice, which is all there is of a short
// process. Here it has, but this comes some milliseconds late, so both are needed.
SEC("tp_btf/sched_process_free")
int on_free(uint64_t *arguments)
{
	settle_cpu_time((void *)arguments[0]);
	return 0;
}
