// Tells what kept a runnable thread off the CPU, as it gets one again.
#pragma once

#include "rings.h"

enum {
	MAX_GROUP_DEPTH = 8,
	// A task that ran for less, and for little of the wait, only happened to be the last.
	TELLING_SLICE_NS = 500 * 1000,
};

struct quota_search {
	struct task_group *group;
	uint64_t since_ns;
	uint64_t throttled_ns; // So far, of the group and all above it.
	struct task_group *refilled; // The innermost whose quota was renewed since then.
};

static long search_quota(uint32_t depth, struct quota_search *search)
{
	struct task_group *group = search->group;
	if (!bpf_core_field_exists(group->cfs_bandwidth) || !group)
		return 1;
	uint64_t throttled_ns = BPF_CORE_READ(group, cfs_bandwidth.throttled_time);
	uint64_t refill_ns = BPF_CORE_READ(group, cfs_bandwidth.period_timer._softexpires) -
			     BPF_CORE_READ(group, cfs_bandwidth.period);
	search->throttled_ns += throttled_ns;
	if (throttled_ns && refill_ns >= search->since_ns && !search->refilled)
		search->refilled = group;
	search->group = BPF_CORE_READ(group, parent);
	return 0;
}

// The kernel keeps no such time for a thread. So a quota is blamed if it was renewed during the
// wait, and the group has been throttled for most of that long since the thread last looked.
INLINE bool blame_quota(struct thread *thread, const struct entry *entry, struct cpu_holder *out)
{
	struct task_struct *task = bpf_get_current_task_btf();
	if (!bpf_core_field_exists(task->sched_task_group))
		return false;
	struct quota_search search = { BPF_CORE_READ(task, sched_task_group),
				       entry->time_ns - entry->wait.runqueue_ns,
				       .throttled_ns = opaque(0), .refilled = (void *)opaque(0) };
	bpf_loop(MAX_GROUP_DEPTH, search_quota, &search, 0);
	uint64_t throttled_ns = search.throttled_ns - thread->throttled_ns;
	thread->throttled_ns = search.throttled_ns;
	struct task_group *group = search.refilled;
	if (!group || throttled_ns < entry->wait.runqueue_ns / 2)
		return false;
	bpf_probe_read_kernel_str(out->name, sizeof out->name,
				  BPF_CORE_READ(group, css.cgroup, kn, name));
	return true;
}

// `previous` is the task that was switched out just now. It cannot have been freed yet.
VERIFIED_ONCE int find_cpu_holder(uint64_t entry_offset, struct thread *thread, uint64_t previous)
{
	struct entry *entry = entry_at(entry_offset);
	if (!entry || !thread)
		return 0;
	struct cpu_holder *out = &entry->cpu_holder;
	if (!entry->wait.summed && blame_quota(thread, entry, out)) {
		out->kind = HOLDER_QUOTA;
		return 0;
	}
	struct task_struct *task = (void *)previous, *leader = BPF_CORE_READ(task, group_leader);
	uint64_t slice_ns = BPF_CORE_READ(task, se.sum_exec_runtime) -
			    BPF_CORE_READ(task, se.prev_sum_exec_runtime);
	bool is_idle = !BPF_CORE_READ(task, tgid);
	if (is_idle ||
	    (!entry->wait.summed && slice_ns < MIN(TELLING_SLICE_NS, entry->wait.runqueue_ns / 4)))
		return 0;
	out->kind = HOLDER_PROCESS;
	out->pid = visible_number(BPF_CORE_READ(leader, thread_pid));
	BPF_CORE_READ_STR_INTO(&out->name, leader, comm);
	return 0;
}
