// The program on the page-fault events of --heap. It sees other tasks' faults too.
#pragma once

#include "capture/heap/abi.h"
#include "samples.h"

SEC("perf_event")
int take_heap_fault(struct sample_context *context)
{
	uint64_t cookie = bpf_get_attach_cookie(context), address = context->addr;
	bool is_stackless = address == HEAP_FAULT_ADDRESS + HEAP_STACKLESS_OFFSET;
	if (cookie & COOKIE_ONLY_REPORTS && address != HEAP_FAULT_ADDRESS && !is_stackless)
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = thread_find(task);
	struct ring *cpu = this_cpu();
	if (!cpu || !is_target(task, thread))
		return 0;
	if (cookie & COOKIE_ONLY_FILTER)
		return 1;
	if (!is_stackless && !control.enabled_ns)
		return 0;

	uint64_t now_ns = bpf_ktime_get_ns();
	struct draft draft = { ENTRY_SAMPLE, now_ns, .plan.copy = COPY_WHOLE };
	if (!is_stackless) {
		plan_own_stack(&draft.plan, thread, now_ns);
		// No other sample can take over this one's block, so it is cut and never left out.
		if (!budget_allows(cpu, BUDGET_HEAP, plan_size(&draft.plan), now_ns))
			plan_cap(&draft.plan, SMALL_STACK);
	}
	struct entry *entry = entry_begin(context, &draft, thread);
	if (!entry) {
		count_unwritten(&draft, cpu);
		return 0;
	}
	int32_t tid = entry->tid;
	entry->in_user = true;
	entry->syscall = NO_SYSCALL;
	entry->sample.id = cookie & ~COOKIE_ONLY_REPORTS;
	entry->sample.exact_ip = false;
	entry->sample.ip = entry->regs[REGISTER_IP];
	entry->sample.addr = address;
	entry->sample.period = 1;
	entry->sample.stolen_ns = 0;
	ring_commit_and_wake(context, entry, &draft.slot);
	entry_end(cpu, now_ns);
	if (!is_stackless)
		call_walker(context, &sample_walkers, ENTRY_SAMPLE,
			    (struct walk_request){ now_ns, tid });
	return 0;
}
