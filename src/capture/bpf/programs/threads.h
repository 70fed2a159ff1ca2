// Which threads are the target, and what is known about each.
#pragma once

#include "arch.h"
#include "capture/bpf/weights.h"

const volatile struct program_settings settings;
struct control control;

// The memory that a thread's stack pointer was last seen in.
struct stack_extent {
	uint64_t low, top;
	uint64_t expires_ns;
	bool top_is_far; // The stack is one of many in a large mapping, and ends somewhere before.
};

struct thread {
	// Every switch needs these, so they come first and fill one cache line. Off the CPU, a
	// thread is first asleep and then runnable.
	uint64_t since_ns; // When that phase began; 0 while it runs.
	uint64_t blocked_ns; // The weight of the finished first phase, if it is to be reported.
	uint64_t threshold_ns; // See pacing.h.
	int64_t skew_ns; // See scheduler_time.h. It stands still while the thread is off the CPU.
	uint64_t origin_ns; // While it runs, the time less its count and its skew.
	uint32_t cpu;
	bool asleep;
	bool woken_early; // Since it last resumed, and before it was asleep.
	bool has_switched; // Until then, `since_ns` is only when it was adopted.
	bool slept_long; // Else `blocked_ns` stands for many short phases.
	struct short_waits short_waits;

	uint64_t woken_ns; // With `blocked_ns`.
	uint64_t waited_ns; // The weight of all its reports.
	uint64_t throttled_ns; // Its cgroups' total, as of its last wait for a CPU.

	int32_t pid, tid;
	bool before_exec; // Not the target yet.
	uint64_t runtime_ns; // As last added to the total.
	struct running_time running;
	uint64_t sampled_ns; // Of its last sample or wait. --span lists the calls that hold one.

	uint64_t first_sp; // The stack that clone gave it; 0 if not known.
	struct stack_extent stack;
	struct go_stacks go; // As of the last plan of a copy.
	uint64_t go_m; // Where Go's runtime describes it, or 0.
	uint64_t carried[BUDGET_COUNT]; // The weight of samples that were thinned out.
	uint64_t sibling_exit_ns; // In a main thread: when another of its process last exited.
};

// Allocating is not safe in an interrupt or under a scheduler lock, so a thread gets its storage
// when it is forked or visited, and the other programs only look it up.
struct {
	__uint(type, MAP_TASK_STORAGE);
	__uint(map_flags, MAP_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

struct {
	__uint(type, MAP_HASH);
	__uint(max_entries, 1);
	__type(key, uint64_t);
	__type(value, bool);
} cgroups SEC(".maps");

enum { MAX_CGROUP_DEPTH = 32 };

// Older kernels verify a loop's callback once, with the values that it starts with, and delete the
// branches that those do not take. So what a later step tests must not start as a known constant.
INLINE uint64_t opaque(uint64_t value)
{
	return value + READ_ONCE(control.zero);
}

INLINE struct thread *thread_find(struct task_struct *task)
{
	// Most tasks have no storage of any map's, and are told without a call.
	return task->bpf_storage ? bpf_task_storage_get(&threads, task, NULL, 0) : NULL;
}

INLINE struct pid_number pid_at_level(struct pid *pid, uint32_t level)
{
	struct pid_number found;
	bpf_probe_read_kernel(&found, sizeof found, (struct pid_number *)pid->numbers + level);
	return found;
}

// The id as the recorder sees it; 0 outside the recorder's namespace.
INLINE int32_t visible_number(struct pid *pid)
{
	if (BPF_CORE_READ(pid, level) < control.recorder_level)
		return 0;
	struct pid_number found = pid_at_level(pid, control.recorder_level);
	return found.namespace == control.recorder_namespace ? found.number : 0;
}

INLINE int32_t visible_id(struct task_struct *task)
{
	return visible_number(BPF_CORE_READ(task, thread_pid));
}

// The task's group in the hierarchy of the perf_event controller.
INLINE struct cgroup_subsys_state *perf_cgroup(struct task_struct *task)
{
	struct cgroup_subsys_state *group = NULL;
	if (bpf_core_enum_value_exists(enum cgroup_subsys_id, perf_event_cgrp_id))
		bpf_probe_read_kernel(
			&group, sizeof group,
			BPF_CORE_READ(task, cgroups)->subsys +
				bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id));
	return group;
}

INLINE uint64_t cgroup_id(struct cgroup_subsys_state *group)
{
	return BPF_CORE_READ(group, cgroup, kn, id);
}

VERIFIED_ONCE int cgroup_is_chosen(uint64_t address)
{
	struct cgroup_subsys_state *group = (void *)address;
	for (int depth = 0; group && depth < MAX_CGROUP_DEPTH; depth++) {
		uint64_t id = cgroup_id(group);
		if (bpf_map_lookup_elem(&cgroups, &id))
			return true;
		group = BPF_CORE_READ(group, parent);
	}
	return false;
}

// `thread` is NULL for a task without storage.
INLINE bool is_target(struct task_struct *task, const struct thread *thread)
{
	if (!thread)
		return settings.everyone && !settings.by_cgroup;
	if (settings.by_cgroup)
		return cgroup_is_chosen((uint64_t)perf_cgroup(task));
	return !thread->before_exec;
}

// The ids are kept, because an exiting thread loses them while it still runs.
INLINE void thread_identify(struct thread *thread, struct task_struct *task)
{
	thread->pid = visible_id(task->group_leader);
	thread->tid = visible_id(task);
}

// What the task has run until now is no part of the recording.
INLINE void thread_start_count(struct thread *thread, struct task_struct *task)
{
	uint64_t runtime_ns = thread->runtime_ns = task->se.sum_exec_runtime;
	thread->running = (struct running_time){ runtime_ns, runtime_ns };
	thread->skew_ns = 0;
	thread->origin_ns = bpf_ktime_get_ns() - runtime_ns;
}

INLINE struct thread *thread_adopt(struct task_struct *task, bool before_exec)
{
	// A thread that is in fact running overwrites its wait when it leaves the CPU.
	struct thread fresh = {
		.before_exec = before_exec,
		.since_ns = bpf_ktime_get_ns(),
		.asleep = task->__state != TASK_RUNNING,
		.threshold_ns = settings.wait_threshold_ns,
		.short_waits.quantum_ns = settings.wait_threshold_ns,
	};
	if (settings.wait_threshold_ns)
		fresh.short_waits.until_sample_ns =
			1 + ((uint64_t)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32()) %
				    settings.wait_threshold_ns;
	thread_start_count(&fresh, task);
	thread_identify(&fresh, task);
	return bpf_task_storage_get(&threads, task, &fresh, STORAGE_CREATE);
}

// Adds the CPU time that the task has used since the last call to the total.
INLINE void settle_cpu_time(struct task_struct *task)
{
	struct thread *thread = thread_find(task);
	if (!thread)
		return;
	uint64_t runtime_ns = task->se.sum_exec_runtime;
	uint64_t used_ns = runtime_ns - EXCHANGE(thread->runtime_ns, runtime_ns);
	if (control.enabled_ns && is_target(task, thread))
		__sync_fetch_and_add(&control.cpu_ns, used_ns);
	else
		thread_start_count(thread, task);
}
