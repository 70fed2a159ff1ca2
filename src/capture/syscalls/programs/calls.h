// The call that a thread is in.
#pragma once

#include "details.h"

const volatile struct call_settings calls SEC(".rodata.calls");
struct call_shared shared SEC(".data.calls");

struct open_call {
	uint64_t serial; // Tells apart threads that had the same id.
	uint64_t start_ns; // 0 between calls.
	uint64_t returned_in_ns; // control.enabled_ns, as it was at the thread's last return.
	uint64_t object; // Its hash, or 0.
	int64_t number;
	uint64_t arguments[CALL_ARGUMENTS + 1]; // The last has a next one too.
	uint32_t cpu;
	uint8_t unread; // A bit for each argument whose memory could not be read at the entry.
	bool is_held; // Its entry has not been written, and waits in the thread's data.
	bool is_elsewhere; // It began on a CPU that was not asked for.
};

struct {
	__uint(type, MAP_TASK_STORAGE);
	__uint(map_flags, MAP_NO_PREALLOC);
	__type(key, int);
	__type(value, struct open_call);
} open_calls SEC(".maps");

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct task_struct___calls {
	struct thread_info {
		unsigned long flags;
		uint32_t status;
	} thread_info;
};

#pragma clang attribute pop

#ifdef __x86_64__

// A 64-bit program may make 32-bit calls too, by int 0x80.
INLINE bool call_is_32_bit(struct task_struct *task)
{
	enum { TS_COMPAT = 2 };
	return ((struct task_struct___calls *)task)->thread_info.status & TS_COMPAT;
}

INLINE int32_t saved_number(struct task_struct *task)
{
	return READ_ONCE(saved_registers(task)->orig_ax);
}

INLINE void read_arguments(uint64_t *out, struct task_struct *task)
{
	const volatile struct user_registers *saved = saved_registers(task);
	uint64_t bx = saved->bx, cx = saved->cx, si = saved->si, di = saved->di, bp = saved->bp;
	uint64_t r8 = saved->r8, r9 = saved->r9, r10 = saved->r10;
	bool is_32_bit = call_is_32_bit(task);
	out[0] = is_32_bit ? bx : di;
	out[1] = is_32_bit ? cx : si;
	out[2] = saved->dx;
	out[3] = is_32_bit ? si : r10;
	out[4] = is_32_bit ? di : r8;
	out[5] = is_32_bit ? bp : r9;
}

#else

INLINE bool call_is_32_bit(struct task_struct *task)
{
	enum { TIF_32BIT = 22 };
	return ((struct task_struct___calls *)task)->thread_info.flags >> TIF_32BIT & 1;
}

INLINE int32_t saved_number(struct task_struct *task)
{
	return BPF_CORE_READ((struct pt_regs *)saved_registers(task), syscallno);
}

INLINE void read_arguments(uint64_t *out, struct task_struct *task)
{
	bpf_probe_read_kernel(out, CALL_ARGUMENTS * sizeof *out, saved_registers(task));
	out[0] = BPF_CORE_READ((struct pt_regs *)saved_registers(task), orig_x0);
}

#endif

INLINE int64_t full_number(struct task_struct *task, int32_t number)
{
	return number >= 0 && call_is_32_bit(task) ? number | CALL_IS_32_BIT : number;
}

INLINE const struct call_plan *plan_of(int64_t number)
{
	uint64_t index = number;
	barrier_var(index);
	if (index >= SYSCALL_LIMIT)
		return &shared.plans[SYSCALL_LIMIT];
	barrier_var(index);
	return &shared.plans[index];
}

INLINE bool is_selected(int64_t number)
{
	return number >= 0 && plan_of(number)->is_selected;
}

// Reads an argument as its plan says, but no more than `most` bytes. Tells whether that worked.
VERIFIED_ONCE int put_planned(struct call_data *data, const struct open_call *call, uint64_t index,
			      int64_t result, uint32_t most)
{
	barrier_var(index);
	if (!call || index >= CALL_ARGUMENTS)
		return false;
	struct argument argument = { call->arguments[index], call->arguments[index + 1], result,
				     plan_of(call->number)->arguments[index], index };
	argument.plan.size = MIN(argument.plan.size, most);
	return put_argument(data, &argument);
}

INLINE void data_begin(struct call_data *data, uint32_t type, int32_t tid, int64_t number)
{
	struct raw_call *raw = (void *)data->bytes;
	*raw = (struct raw_call){ .type = type, .tid = tid, .number = number };
	data->size = sizeof *raw;
}

INLINE uint64_t *data_values(struct call_data *data)
{
	return ((struct raw_call *)data->bytes)->values;
}

VERIFIED_ONCE int compose_entry(struct call_data *data, struct open_call *call, int32_t tid)
{
	if (!data || !call)
		return 0;
	const struct call_plan *plan = plan_of(call->number);
	data_begin(data, shared.entry_type, tid, call->number);
	call->unread = 0;
	for (uint32_t i = 0; i < CALL_ARGUMENTS; i++) {
		uint16_t read = plan->arguments[i].read;
		data_values(data)[i] = call->arguments[i];
		if (read && read < READ_FILLED && !put_planned(data, call, i, 0, MAX_DETAIL))
			call->unread |= (read != READ_FILE) << i;
	}
	return 0;
}

INLINE bool memory_was_replaced(const struct call_plan *plan, int64_t result)
{
	return plan->replaces_memory && !result;
}

VERIFIED_ONCE int compose_exit(struct call_data *data, const struct open_call *call, int32_t tid,
			       int64_t result, uint64_t start_ns)
{
	if (!data || !call)
		return 0;
	const struct call_plan *plan = plan_of(call->number);
	data_begin(data, shared.exit_type, tid, call->number);
	data_values(data)[0] = result;
	data->size = RAW_EXIT_SIZE;
	if (!start_ns)
		return 0;
	put_word(data, DETAIL_START, start_ns);
	if (memory_was_replaced(plan, result))
		return 0;
	for (uint32_t i = 0; i < CALL_ARGUMENTS; i++)
		if (call->unread >> i & 1 ||
		    (plan->arguments[i].read >= READ_FILLED && result >= 0))
			put_planned(data, call, i, result, MAX_DETAIL);
	if (plan->returns_file && result >= 0)
		put_file(data, bpf_get_current_task(), result, CALL_RESULT);
	return 0;
}
