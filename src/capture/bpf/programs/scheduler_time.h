// Makes a thread's running time the scheduler's own count, and its waits the rest of its wall time.
//
// The hooks and the scheduler do not agree on when a thread runs. The scheduler may count from the
// waking, before the thread is on the CPU, and it leaves out what a hypervisor or interrupts take.
// The difference is the thread's skew: wall time that is neither counted nor part of a wait.
#pragma once

#include "rings.h"

enum { MAX_OVERLAP_NS = 1000 * 1000 }; // More than this is two clocks that drift apart.

INLINE void note_skew(struct thread *thread, struct task_struct *task, uint64_t now_ns)
{
	if (!settings.scheduler_time)
		return;
	int64_t skew_ns = now_ns - task->se.sum_exec_runtime - thread->origin_ns;
	thread->skew_ns = MAX(skew_ns, -MAX_OVERLAP_NS);
}

// Takes what the scheduler has counted as running out of a wait for a CPU.
INLINE uint64_t without_overlap(struct thread *thread, uint64_t runqueue_ns)
{
	if (!settings.scheduler_time || thread->skew_ns >= 0)
		return runqueue_ns;
	uint64_t overlap_ns = MIN((uint64_t)-thread->skew_ns, runqueue_ns);
	thread->skew_ns += overlap_ns;
	return runqueue_ns - overlap_ns;
}

INLINE void start_running(struct thread *thread, struct task_struct *task, uint64_t now_ns)
{
	if (settings.scheduler_time)
		thread->origin_ns = now_ns - task->se.sum_exec_runtime - thread->skew_ns;
}

// Changes a clock's period to the weight of its sample.
VERIFIED_ONCE int weigh_by_scheduler(struct thread *thread, uint64_t *period_ns)
{
	if (!thread || !period_ns)
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	uint64_t counted_ns = task->se.sum_exec_runtime;
	// A count that has moved was brought up to date no earlier than the thread's last sample.
	int64_t least_skew_ns = thread->sampled_ns - counted_ns - thread->origin_ns;
	if (counted_ns != thread->running.counted_ns)
		thread->skew_ns = MAX(thread->skew_ns, least_skew_ns);
	*period_ns = running_time_share(&thread->running, counted_ns, *period_ns);
	return 0;
}

// The time that was taken from the running thread, once it is enough to report.
INLINE uint64_t take_stolen_time(struct thread *thread)
{
	if (!settings.scheduler_time || !settings.wait_threshold_ns || !thread ||
	    thread->skew_ns < (int64_t)thread->short_waits.quantum_ns)
		return 0;
	uint64_t stolen_ns = thread->skew_ns;
	thread->origin_ns += stolen_ns;
	thread->skew_ns = 0;
	return stolen_ns;
}

// For a thread that exits, and for all when the recording stops.
INLINE void report_unsampled_time(struct task_struct *task)
{
	struct thread *thread = settings.scheduler_time ? thread_find(task) : NULL;
	if (!thread || !control.enabled_ns || !is_target(task, thread))
		return;
	uint64_t rest_ns = running_time_close(&thread->running, task->se.sum_exec_runtime,
					      control.clock_period_ns);
	const uint64_t size = entry_room(SHORT_ENTRY_SIZE);
	struct slot slot = { 0 };
	if (!rest_ns || !ring_reserve(settings.shared_ring, size, &slot))
		return;
	struct entry *entry = short_entry_write(&slot, size, ENTRY_UNSAMPLED, task, thread);
	if (!entry)
		return;
	entry->time_ns = bpf_ktime_get_ns();
	entry->sample.period = rest_ns;
	ring_commit(entry, &slot);
}
