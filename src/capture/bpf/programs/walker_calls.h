// How the programs hand over to the walker of a language's runtime. A walker is loaded only when
// its runtime is met, so a program that has written an entry ends in a tail call to it.
#pragma once

#include "rings.h"

// Kept with a process's main thread. A program that may sleep cannot reach that from another
// thread, so each gets a copy before a sweep.
struct {
	__uint(type, MAP_TASK_STORAGE);
	__uint(map_flags, MAP_NO_PREALLOC);
	__type(key, int);
	__type(value, struct walked_process);
} walked_processes SEC(".maps");

// The kernel wants the programs in one array to be for one hook.
struct walker_programs {
	__uint(type, MAP_PROG_ARRAY);
	__uint(max_entries, MAX_WALKERS);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(uint32_t));
};

INLINE struct walked_process *walked_process_of(struct task_struct *task)
{
	return control.has_walkers ?
		       bpf_task_storage_get(&walked_processes, task->group_leader, NULL, 0) :
		       NULL;
}

// Does not return if the running task's process has a walker.
INLINE void call_walker(void *context, struct walker_programs *programs, enum entry_kind kind,
			struct walk_request request)
{
	const struct walked_process *process = walked_process_of(bpf_get_current_task_btf());
	struct ring *cpu = process ? this_cpu() : NULL;
	if (!cpu)
		return;
	cpu->walk_requests[kind] = request;
	bpf_tail_call(context, programs, process->walker);
}

INLINE void copy_walker(struct task_struct *from, struct task_struct *to)
{
	struct walked_process *process = walked_process_of(from);
	if (process)
		bpf_task_storage_get(&walked_processes, to, process, STORAGE_CREATE);
}

INLINE void forget_walker(struct task_struct *task)
{
	if (control.has_walkers)
		bpf_task_storage_delete(&walked_processes, task);
}
