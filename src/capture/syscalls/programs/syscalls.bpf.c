// Lists system calls, and adds them up. The maps of threads, the rings and the walkers are the
// tracer's own.
#include "totals.h"

#include "capture/bpf/programs/entries.h"

char licence_name[] SEC("license") = "Dual MIT/GPL";

struct walker_programs call_walkers SEC(".maps");

struct {
	__uint(type, MAP_HASH);
	__uint(max_entries, 1);
	__type(key, int32_t);
	__type(value, bool);
} ignored_pids SEC(".maps");

// Unlike is_target, it holds before a command's exec too: that call is the first to be shown.
INLINE bool is_followed(struct task_struct *task, const struct thread *thread)
{
	return thread && control.enabled_ns && (thread->before_exec || is_target(task, thread)) &&
	       task->tgid != control.recorder_tgid &&
	       !(calls.ignores_pids && bpf_map_lookup_elem(&ignored_pids, &thread->pid));
}

INLINE bool cpu_is_chosen(void)
{
	const struct ring *cpu = this_cpu();
	return cpu && !cpu->skip_waits;
}

INLINE struct open_call *open_call_of(struct task_struct *task)
{
	struct open_call *call = bpf_task_storage_get(&open_calls, task, NULL, STORAGE_CREATE);
	if (call && !call->serial)
		call->serial = bpf_ktime_get_ns();
	return call;
}

// Whether a call is listed only once it is known how it ended.
INLINE bool is_choosy(void)
{
	return calls.slower_than_ns || calls.only_failures;
}

VERIFIED_ONCE int reserve_with_stack(struct draft *draft, struct thread *thread, uint64_t size)
{
	struct ring *cpu = this_cpu();
	if (!draft || !thread || !cpu)
		return false;
	draft->kernel_room = size / 8;
	plan_own_stack(&draft->plan, thread, draft->time_ns);
	if (!budget_allows(cpu, BUDGET_SAMPLES, plan_size(&draft->plan), bpf_ktime_get_ns()))
		plan_cap(&draft->plan, SMALL_STACK);
	return draft_write_own(draft, thread);
}

VERIFIED_ONCE int reserve_without_stack(struct draft *draft, struct thread *thread, uint64_t size)
{
	size = entry_room(SHORT_ENTRY_SIZE + size);
	if (!draft || !thread || !ring_reserve_on_cpu(size, &draft->slot))
		return false;
	struct entry *entry = short_entry_write(&draft->slot, size, ENTRY_CALL,
						bpf_get_current_task_btf(), thread);
	if (!entry)
		return false;
	entry->time_ns = entry->walk_key = draft->time_ns;
	return true;
}

// One end of a call, which the thread's data describes.
struct edge {
	uint64_t id, time_ns;
	uint32_t cpu;
	bool with_stack;
};

// With a stack it may not return, as the language's walker takes over.
INLINE void write_edge(void *context, struct thread *thread, const struct call_data *data,
		       struct edge edge)
{
	struct draft draft = { ENTRY_CALL, edge.time_ns };
	uint64_t size = data->size;
	bool is_reserved = edge.with_stack ? reserve_with_stack(&draft, thread, size) :
					     reserve_without_stack(&draft, thread, size);
	struct entry *entry = is_reserved ? entry_at(draft.slot.offset) : NULL;
	if (!entry) {
		__sync_fetch_and_add(&control.lost_samples, 1);
		return;
	}
	entry->cpu = edge.cpu;
	entry->call.id = edge.id;
	entry->call.data_size = size;
	entry->call.data_offset = edge.with_stack ? sizeof *entry : SHORT_ENTRY_SIZE;
	bpf_probe_read_kernel(&entry->call.ip, sizeof entry->call.ip,
			      &saved_registers(bpf_get_current_task_btf())->ip);
	barrier_var(size);
	if (size <= sizeof data->bytes)
		bpf_probe_read_kernel((char *)entry +
					      (edge.with_stack ? sizeof *entry : SHORT_ENTRY_SIZE),
				      size, data->bytes);
	ring_commit_and_wake(context, entry, &draft.slot);
	if (edge.with_stack)
		call_walker(context, &call_walkers, ENTRY_CALL,
			    (struct walk_request){ edge.time_ns, thread->tid });
}

// Gives the thread's data if the call needs any, and false if there is no memory for that.
INLINE bool get_data(struct call_data **data)
{
	if (!calls.lists && !splits_by_object())
		return true;
	return (*data = own_data());
}

INLINE void begin_call(struct task_struct *task, const struct thread *thread,
		       struct open_call *call, struct call_data *data, int64_t number)
{
	call->number = number;
	call->object = 0;
	call->is_held = true;
	if (data) {
		call->cpu = bpf_get_smp_processor_id();
		read_arguments(call->arguments, task);
	}
	if (splits_by_object())
		find_object(data, call);
	if (calls.lists)
		compose_entry(data, call, thread->tid);
}

SEC("raw_tp/sys_enter")
int on_call_entry(uint64_t *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	int64_t number = full_number(task, arguments[1]);
	struct thread *thread = is_selected(number) ? thread_find(task) : NULL;
	if (!is_followed(task, thread))
		return 0;
	struct open_call *call = open_call_of(task);
	struct call_data *data = NULL;
	if (!call || !get_data(&data)) {
		__sync_fetch_and_add(&shared.untracked_calls, 1);
		return 0;
	}
	call->is_elsewhere = !cpu_is_chosen();
	if (call->is_elsewhere)
		return 0;
	begin_call(task, thread, call, data, number);
	call->start_ns = bpf_ktime_get_ns();
	if (!calls.lists || !data || is_choosy() || thread->before_exec)
		return 0;
	call->is_held = false;
	write_edge(arguments, thread, data,
		   (struct edge){ shared.entry_id, call->start_ns, call->cpu, calls.with_stacks });
	return 0;
}

INLINE bool is_listed(int64_t result, uint64_t start_ns, uint64_t now_ns)
{
	// A call that is older than the trace has lasted at least as long as that.
	uint64_t duration_ns = now_ns - (start_ns ?: control.enabled_ns);
	return calls.lists && duration_ns >= calls.slower_than_ns &&
	       (!calls.only_failures || call_errnum(result));
}

SEC("raw_tp/sys_exit")
int on_call_exit(uint64_t *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = thread_find(task);
	if (!thread)
		return 0;
	bool followed = is_followed(task, thread) && !thread->before_exec;
	struct open_call *call =
		followed ? open_call_of(task) : bpf_task_storage_get(&open_calls, task, NULL, 0);
	if (!call)
		return 0;
	uint64_t start_ns = call->start_ns;
	bool began_unseen = !start_ns, is_elsewhere = call->is_elsewhere;
	bool began_in_trace = call->returned_in_ns == control.enabled_ns;
	call->start_ns = 0;
	call->is_elsewhere = false;
	call->returned_in_ns = followed ? control.enabled_ns : 0;
	int64_t number = began_unseen ? full_number(task, saved_number(task)) : call->number;
	struct call_data *data = NULL;
	if (!followed || is_elsewhere ||
	    (began_unseen && !(is_selected(number) && cpu_is_chosen())) || !get_data(&data))
		return 0;

	int64_t result = arguments[1];
	uint64_t now_ns = bpf_ktime_get_ns();
	// A call that seccomp denies has no entry.
	if (began_unseen && began_in_trace) {
		begin_call(task, thread, call, data, number);
		start_ns = now_ns - 1;
	}
	call->number = number;
	bool listed = data && is_listed(result, start_ns, now_ns);
	if (listed && start_ns && call->is_held)
		write_edge(arguments, thread, data,
			   (struct edge){ shared.entry_id, start_ns, call->cpu });
	if (data && start_ns && splits_by_object())
		find_object_at_exit(data, call, result);
	if (start_ns && calls.adds_up)
		add_call(call, thread->tid, result, start_ns, now_ns);
	if (!listed)
		return 0;
	compose_exit(data, call, thread->tid, result, start_ns);
	bool lacks_stack =
		(!start_ns || call->is_held) && !memory_was_replaced(plan_of(number), result);
	write_edge(arguments, thread, data,
		   (struct edge){ shared.exit_id, now_ns, bpf_get_smp_processor_id(),
				  calls.with_stacks && lacks_stack });
	return 0;
}

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct bpf_iter_meta {
	void *seq;
};

struct inode___tracefs {
	struct trace_event_file *i_private;
};

struct trace_event_file {
	struct trace_event_call *event_call;
};

struct trace_event_call {
	void *data;
};

struct syscall_metadata {
	const char *name;
	int syscall_nr;
};

#pragma clang attribute pop

// Another task's memory is out of reach here, so of its arguments only descriptors are described.
INLINE bool compose_under_way(struct call_data *data, struct task_struct *task, int32_t tid)
{
	int64_t number = full_number(task, saved_number(task));
	if (task->__state == TASK_RUNNING || task->exit_state || !is_selected(number))
		return false;
	uint64_t address = 0; // As a number, which is all that put_file takes.
	bpf_probe_read_kernel(&address, sizeof address, &(struct task_struct *){ task });
	data_begin(data, shared.entry_type, tid, number);
	read_arguments(data_values(data), task);
	put_word(data, DETAIL_UNDER_WAY, 0);
	for (uint32_t i = 0; i < CALL_ARGUMENTS; i++)
		if (plan_of(number)->arguments[i].read == READ_FILE)
			put_file(data, address, data_values(data)[i], i);
	return true;
}

// Prints the entries of calls that have not returned, and of which the rings have not told.
SEC("iter/task")
int sweep_calls(struct task_iteration *context)
{
	struct task_struct *task = context->task;
	const struct thread *thread = task ? thread_find(task) : NULL;
	if (!task || !thread || thread->before_exec || task->flags & PF_KTHREAD ||
	    (calls.ignores_pids && bpf_map_lookup_elem(&ignored_pids, &thread->pid)))
		return 0;
	const struct open_call *call = bpf_task_storage_get(&open_calls, task, NULL, 0);
	struct swept_call swept = { call ? call->start_ns : 0, thread->pid, thread->tid,
				    call ? call->cpu : 0 };
	struct call_data *data = NULL;
	if (shared.sweeps_held) {
		if (swept.time_ns && call && call->is_held &&
		    bpf_ktime_get_ns() - swept.time_ns >= calls.slower_than_ns)
			data = bpf_task_storage_get(&call_data, task, NULL, 0);
	} else if (!call) {
		data = own_data();
		if (data && !compose_under_way(data, task, thread->tid))
			return 0;
	}
	uint64_t size = data ? data->size : 0;
	barrier_var(size);
	if (!data || size > sizeof data->bytes)
		return 0;
	swept.size = size;
	void *out = ((struct bpf_iter_meta *)context->meta)->seq;
	bpf_seq_write(out, &swept, sizeof swept);
	bpf_seq_write(out, data->bytes, size);
	return 0;
}

// No file tells the number of a call, but the kernel keeps it with the call's tracepoint.
SEC("syscall")
int find_number(struct number_request *request)
{
	struct file *file = file_at(bpf_get_current_task_btf(), request->fd);
	struct inode___tracefs *inode = (void *)BPF_CORE_READ(file, f_inode);
	char name[sizeof request->name] = "";
	if (bpf_core_type_exists(struct syscall_metadata)) {
		struct syscall_metadata *metadata =
			BPF_CORE_READ(inode, i_private, event_call, data);
		request->number = BPF_CORE_READ(metadata, syscall_nr);
		bpf_probe_read_kernel_str(name, sizeof name, BPF_CORE_READ(metadata, name));
	}
	__builtin_memcpy(request->name, name, sizeof name);
	return 0;
}
