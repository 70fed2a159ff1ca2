// The programs that run when a perf event overflows. The event keeps its sample if they return 1.
#pragma once

#include "entries.h"
#include "meter.h"
#include "operands.h"
#include "scheduler_time.h"

struct walker_programs sample_walkers SEC(".maps");

SEC("perf_event")
int filter_sample(struct sample_context *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = thread_find(task);
	if (thread)
		thread->sampled_ns = bpf_ktime_get_ns();
	struct ring *cpu = this_cpu();
	if (!cpu || !control.enabled_ns || !is_target(task, thread))
		return 0;
	cpu->meter.interrupts++;
	return 1;
}

SEC("perf_event")
int take_sample(struct sample_context *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = thread_find(task);
	struct ring *cpu = this_cpu();
	if (!cpu || !control.enabled_ns || !is_target(task, thread))
		return 0;

	uint64_t now_ns = bpf_ktime_get_ns();
	cpu->meter.interrupts++;
	cpu->meter.clock_ns += task->tgid ? control.clock_period_ns : 0;
	uint64_t period = control.clock_period_ns ?: context->period;
	if (settings.scheduler_time)
		weigh_by_scheduler(thread, &period);
	bool in_user = struck_in_user(context);
	struct draft draft = { ENTRY_SAMPLE, now_ns,
			       settings.kernel_stacks && !in_user ? KERNEL_ROOM : 0 };
	plan_own_stack(&draft.plan, thread, now_ns);
	uint64_t size = plan_size(&draft.plan);
	draft.all_or_nothing = may_thin(size);
	uint64_t cookie = bpf_get_attach_cookie(context);
	bool affordable = (!(cookie & COOKIE_IS_COUNTER) || interrupt_allows(cpu, size)) &&
			  budget_allows(cpu, BUDGET_SAMPLES, size, now_ns);
	struct entry *entry = affordable ? entry_begin(context, &draft, thread) : NULL;
	if (thread && draft.all_or_nothing) {
		// The weight that is thinned out goes to the thread's next large stack. Giving it
		// to a small one would shift time from deep code to shallow code.
		period += thread->carried[BUDGET_SAMPLES];
		thread->carried[BUDGET_SAMPLES] = entry ? 0 : period;
	}
	if (!entry) {
		count_unwritten(&draft, cpu);
		return 0;
	}
	int32_t tid = entry->tid;
	entry->in_user = in_user;
	entry->sample.id = cookie & ~COOKIE_IS_COUNTER;
	entry->sample.exact_ip = ip_is_exact(context);
	entry->sample.ip = context->regs.ip;
	entry->sample.addr = context->addr;
	entry->sample.period = period;
	entry->sample.stolen_ns = take_stolen_time(thread);
	if (in_user)
		entry->syscall = NO_SYSCALL;
	else
		read_sample_operand(draft.slot.offset);
	ring_commit_and_wake(context, entry, &draft.slot);
	entry_end(cpu, now_ns);
	call_walker(context, &sample_walkers, ENTRY_SAMPLE, (struct walk_request){ now_ns, tid });
	return 0;
}
