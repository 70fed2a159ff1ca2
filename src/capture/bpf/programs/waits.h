// The programs that follow threads off the CPU.
//
// A wait has two phases, asleep and runnable. The hooks only note times, until a phase is long
// enough to report or makes the sum of the thread's short ones pass a quantum. Then the waker's
// stack is taken as it wakes the thread, and the thread's own as it resumes.
#pragma once

#include "cpu_holder.h"
#include "entries.h"
#include "meter.h"
#include "operands.h"
#include "pacing.h"
#include "scheduler_time.h"

enum {
	MAX_WAKER_STACK = 256 << 10, // It is copied under a scheduler lock.
	// A longer wait is reported whatever its stack costs.
	MAX_THINNED_WAIT_NS = 20 * 1000 * 1000,
	NOTABLE_RUNQUEUE_NS = 100 * 1000, // Getting onto an idle CPU takes less.
};

struct walker_programs waker_walkers SEC(".maps");
struct walker_programs wait_walkers SEC(".maps");

// How much of the phase since `since_ns` lies within the recording.
INLINE uint64_t recorded_length(uint64_t since_ns, uint64_t now_ns)
{
	uint64_t enabled_ns = READ_ONCE(control.enabled_ns);
	uint64_t start_ns = MAX(since_ns, enabled_ns);
	return since_ns && enabled_ns && now_ns > start_ns ? now_ns - start_ns : 0;
}

// Returns the length of the phase that ends. A sweep may be taking a long one at the same moment,
// but the others need not wait for an atomic exchange.
INLINE uint64_t end_phase(struct thread *thread, uint64_t next_since_ns, uint64_t now_ns)
{
	uint64_t since_ns = READ_ONCE(thread->since_ns);
	if (now_ns - since_ns + thread->blocked_ns >= settings.wait_threshold_ns)
		since_ns = EXCHANGE(thread->since_ns, next_since_ns);
	else
		WRITE_ONCE(thread->since_ns, next_since_ns);
	return recorded_length(since_ns, now_ns);
}

INLINE bool is_traced_by_recorder(struct task_struct *task)
{
	return task->ptrace && task->parent->tgid == control.recorder_tgid;
}

INLINE bool waits_are_wanted(struct task_struct *task, const struct thread *thread)
{
	return !(task->flags & PF_KTHREAD) && is_target(task, thread);
}

INLINE bool waits_for_io(struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait);
}

INLINE void report_waker(void *context, struct ring *cpu, const struct thread *sleeper)
{
	uint64_t now_ns = sleeper->woken_ns;
	struct task_struct *waker = bpf_get_current_task_btf();
	struct thread *thread = thread_find(waker);
	// The kernel's stack tells whether it is really an interrupt that wakes.
	struct draft draft = { ENTRY_WAKER, now_ns, KERNEL_ROOM };
	bool inside = thread && is_target(waker, thread);
	if (inside) {
		plan_own_stack(&draft.plan, thread, now_ns);
		plan_cap(&draft.plan, MAX_WAKER_STACK);
		if (!budget_allows(cpu, BUDGET_WAITS, plan_size(&draft.plan), now_ns))
			plan_cap(&draft.plan, SMALL_STACK);
	}
	struct entry *entry = entry_begin(context, &draft, thread);
	if (!entry)
		return;
	entry->waker.sleeper_tid = sleeper->tid;
	entry->waker.is_target = inside;
	bpf_get_current_comm(entry->waker.comm, sizeof entry->waker.comm);
	ring_commit_and_wake(context, entry, &draft.slot);
	entry_end(cpu, now_ns);
	if (inside)
		call_walker(context, &waker_walkers, ENTRY_WAKER,
			    (struct walk_request){ now_ns, -sleeper->tid });
}

// Ends the first phase, and tells whether it is to be reported.
INLINE bool end_sleep(struct thread *thread, uint64_t now_ns)
{
	thread->asleep = false;
	uint64_t length_ns = end_phase(thread, now_ns, now_ns);
	bool is_long = length_ns >= thread->threshold_ns;
	uint64_t weight_ns = is_long ? length_ns : short_waits_add(&thread->short_waits, length_ns);
	if (!weight_ns)
		return false;
	thread->blocked_ns = weight_ns;
	thread->slept_long = is_long;
	thread->woken_ns = now_ns;
	return true;
}

// Tells whether the wait is to be reported.
INLINE bool note_waking(struct thread *thread)
{
	if (thread->asleep && thread->since_ns)
		return end_sleep(thread, bpf_ktime_get_ns());
	thread->woken_early = true;
	return false;
}

// Unlike sched_wakeup, this always runs in the waker's context.
SEC("tp_btf/sched_waking")
int on_waking(uint64_t *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct ring *cpu = this_cpu();
	if (!cpu)
		return 0;
	uint64_t began_ns = hook_begin(cpu);
	struct thread *thread = thread_find(task);
	bool is_reported = thread && note_waking(thread);
	hook_end(cpu, began_ns);
	if (is_reported && waits_are_wanted(task, thread) &&
	    (!is_traced_by_recorder(task) ||
	     bpf_get_current_task_btf()->tgid != control.recorder_tgid))
		report_waker(arguments, cpu, thread);
	return 0;
}

INLINE void begin_wait(struct thread *thread, struct task_struct *task, bool preempted,
		       uint64_t now_ns)
{
	// The kernel may skip a program, and then the thread's last wait never ended.
	if (!thread->has_switched || !thread->since_ns)
		note_skew(thread, task, now_ns);
	else if (recorded_length(thread->since_ns, now_ns) + thread->blocked_ns >=
			 settings.wait_threshold_ns &&
		 waits_are_wanted(task, thread))
		__sync_fetch_and_add(&control.lost_samples, 1);

	uint32_t state = task->__state;
	bool held = (state & TASK_TRACED) && is_traced_by_recorder(task);
	thread->has_switched = true;
	thread->asleep = !preempted && state != TASK_RUNNING;
	thread->blocked_ns = 0;
	thread->since_ns = held ? 0 : now_ns;
}

SEC("tp_btf/sched_switch")
int on_switch(uint64_t *arguments)
{
	bool preempted = (uint8_t)arguments[0];
	struct task_struct *task = (void *)arguments[1];
	uint32_t cpu_number = bpf_get_smp_processor_id();
	struct ring *cpu = ring_at(cpu_number);
	if (!cpu)
		return 0;
	uint64_t began_ns = hook_begin(cpu);
	cpu->switched_from = (uint64_t)task;
	struct thread *thread = thread_find(task);
	if (thread) {
		thread->cpu = cpu_number;
		begin_wait(thread, task, preempted, cpu->switched_ns = bpf_ktime_get_ns());
	}
	hook_end(cpu, began_ns);
	return 0;
}

// Ends the wait, and gives what of it is to be reported.
INLINE struct wait end_wait(struct thread *thread, uint64_t now_ns)
{
	// A waking that came as the thread was leaving the CPU is followed by no other, and all of
	// the wait was spent runnable. Otherwise the waking was missed.
	if (thread->asleep && !thread->woken_early)
		end_sleep(thread, now_ns);
	thread->woken_early = false;

	uint64_t length_ns = without_overlap(thread, end_phase(thread, 0, now_ns));
	uint64_t blocked_ns = thread->blocked_ns ? EXCHANGE(thread->blocked_ns, 0) : 0;
	bool is_short = !(blocked_ns && thread->slept_long) && length_ns < thread->threshold_ns;
	return (struct wait){
		.blocked_ns = blocked_ns,
		.runqueue_ns =
			is_short ? short_waits_add(&thread->short_waits, length_ns) : length_ns,
		.woken_ns = blocked_ns ? thread->woken_ns : 0,
		.summed = is_short || (!thread->slept_long && blocked_ns > length_ns),
	};
}

INLINE void report_wait(void *context, struct ring *cpu, struct thread *thread,
			const struct wait *wait, uint64_t now_ns)
{
	uint64_t began_ns = bpf_ktime_get_ns(); // `now_ns` may be from before the switch.
	cpu->meter.waits++;
	pace_waits(thread, cpu, wait->blocked_ns + wait->runqueue_ns, wait->summed, now_ns);
	struct draft draft = { ENTRY_WAIT, now_ns, KERNEL_ROOM };
	plan_own_stack(&draft.plan, thread, now_ns);

	// As with samples, large stacks pass their weight on to each other.
	uint64_t size = plan_size(&draft.plan);
	uint64_t carried_ns = may_thin(size) ? EXCHANGE(thread->carried[BUDGET_WAITS], 0) : 0;
	uint64_t weight_ns = carried_ns + wait->blocked_ns + wait->runqueue_ns;
	draft.all_or_nothing = may_thin(size) && weight_ns < MAX_THINNED_WAIT_NS;
	bool affordable = budget_allows(cpu, BUDGET_WAITS, size, now_ns) || !draft.all_or_nothing;
	struct entry *entry = affordable ? entry_begin(context, &draft, thread) : NULL;
	if (!entry) {
		if (draft.all_or_nothing)
			thread->carried[BUDGET_WAITS] = weight_ns;
		count_unwritten(&draft, cpu);
		return;
	}
	entry->wait = *wait;
	*(wait->blocked_ns ? &entry->wait.blocked_ns : &entry->wait.runqueue_ns) += carried_ns;
	entry->wait.summed |= carried_ns != 0;
	entry->wait.for_io = waits_for_io(bpf_get_current_task_btf());
	read_wait_operand(draft.slot.offset, wait->blocked_ns != 0);
	entry->cpu_holder.kind = HOLDER_UNKNOWN;
	if (!wait->blocked_ns || wait->runqueue_ns >= NOTABLE_RUNQUEUE_NS)
		find_cpu_holder(draft.slot.offset, thread, cpu->switched_from);
	ring_commit_and_wake(context, entry, &draft.slot);
	entry_end(cpu, began_ns);
	call_walker(context, &wait_walkers, ENTRY_WAIT,
		    (struct walk_request){ now_ns, thread->tid });
}

// Runs as the task that was switched in, whose user stack is as it left it.
INLINE int resume(void *context)
{
	struct ring *cpu = this_cpu();
	if (!cpu)
		return 0;
	uint64_t began_ns = hook_begin(cpu), switched_ns = cpu->switched_ns;
	cpu->switched_ns = 0;
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = thread_find(task);
	if (!thread) {
		hook_end(cpu, began_ns);
		return 0;
	}
	uint64_t now_ns = switched_ns > thread->since_ns ? switched_ns : bpf_ktime_get_ns();
	struct wait wait = thread->since_ns ? end_wait(thread, now_ns) : (struct wait){ 0 };
	start_running(thread, task, now_ns);
	hook_end(cpu, began_ns);
	if ((wait.blocked_ns || wait.runqueue_ns) && control.enabled_ns && !cpu->skip_waits &&
	    waits_are_wanted(task, thread))
		report_wait(context, cpu, thread, &wait, now_ns);
	return 0;
}

SEC("tp_btf/sched_exit_tp")
int on_resume(uint64_t *arguments)
{
	bool has_switched = (uint8_t)arguments[0];
	return has_switched ? resume(arguments) : 0;
}

SEC("kprobe") // On finish_task_switch, where the kernel lacks that tracepoint.
int on_resume_probe(void *context)
{
	return resume(context);
}

// Reports the wait of a thread that has not resumed. Returning 1 makes the walk stop, and later go
// on from the same task.
SEC("iter.s/task")
int sweep(struct task_iteration *context)
{
	struct subject subject = { context->task, false };
	struct task_struct *task = subject.task;
	if (!task)
		return 0;
	struct thread *thread = thread_find(task);
	if (!thread || BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) || task->exit_state ||
	    !waits_are_wanted(task, thread))
		return 0;
	struct ring *cpu = ring_at(thread->cpu);
	uint64_t since_ns = READ_ONCE(thread->since_ns), now_ns = bpf_ktime_get_ns();
	uint64_t length_ns = recorded_length(since_ns, now_ns);
	bool asleep = task->__state != TASK_RUNNING && thread->asleep;
	if (!cpu || cpu->skip_waits || !length_ns ||
	    length_ns + thread->blocked_ns < settings.wait_threshold_ns)
		return 0;

	struct draft draft = { ENTRY_WAIT, now_ns, KERNEL_ROOM };
	plan_stack(&draft.plan, subject, thread, now_ns);
	if (!ring_reserve(settings.shared_ring, draft_size(&draft), &draft.slot))
		return 1;
	struct entry *entry = draft_write(&draft, subject, thread);
	if (!entry)
		return 0;
	entry->kernel_frames =
		count_frames(bpf_get_task_stack(task, kernel_frames(entry), KERNEL_STACK_SIZE, 0));
	entry->cpu = thread->cpu;
	entry->walk_key = since_ns;
	entry->wait = (struct wait){ .unfinished = true, .for_io = waits_for_io(task) };
	entry->cpu_holder.kind = HOLDER_UNKNOWN;
	read_operand(subject, draft.slot.offset, true, asleep || thread->blocked_ns);
	if (__sync_val_compare_and_swap(&thread->since_ns, since_ns, now_ns) != since_ns) {
		entry->kind = ENTRY_PADDING; // It was woken meanwhile, and reports the wait itself.
	} else if (asleep) {
		entry->wait.blocked_ns = length_ns;
	} else {
		entry->wait.blocked_ns = EXCHANGE(thread->blocked_ns, 0);
		entry->wait.runqueue_ns = length_ns;
		entry->wait.woken_ns = thread->woken_ns;
	}
	ring_commit(entry, &draft.slot);
	return 0;
}
