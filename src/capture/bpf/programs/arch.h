// What differs between x86-64 and arm64.
#pragma once

#include "kernel.h"

INLINE const struct user_registers *saved_registers(struct task_struct *task)
{
	return (const struct user_registers *)bpf_task_pt_regs(task);
}

INLINE uint64_t user_stack_pointer(struct task_struct *task)
{
	uint64_t sp = 0;
	bpf_probe_read_kernel(&sp, sizeof sp, &saved_registers(task)->sp);
	return sp;
}

#ifdef __x86_64__

enum {
	// After a pop, the unwind rules still place a saved register here, below the stack pointer.
	RED_ZONE = 128,
	SIGNAL_FRAME_SP = 144, // From uc_stack to the interrupted stack pointer.
	TLS_POINTS_TO_ITSELF = true,
	USER_CODE_32 = 0x23,
};

INLINE bool struck_in_user(const struct sample_context *context)
{
	return READ_ONCE(context->regs.cs) & 3;
}

INLINE uint64_t tls_pointer(struct task_struct *task)
{
	return task->thread.fsbase;
}

INLINE void put_registers(struct entry *entry, struct task_struct *task)
{
	struct user_registers r;
	bpf_probe_read_kernel(&r, sizeof r, saved_registers(task));
	const uint64_t ordered[ENTRY_REGISTERS] = {
		r.ax,  r.bx,  r.cx,    r.dx,	       r.si,	       r.di,  r.bp,
		r.sp,  r.ip,  r.flags, (uint16_t)r.cs, (uint16_t)r.ss, r.r8,  r.r9,
		r.r10, r.r11, r.r12,   r.r13,	       r.r14,	       r.r15,
	};
	__builtin_memcpy(entry->regs, ordered, sizeof ordered);
	entry->is_32_bit = (uint16_t)r.cs == USER_CODE_32;
}

#else

enum {
	RED_ZONE = 0,
	SIGNAL_FRAME_SP = 416,
	TLS_POINTS_TO_ITSELF = false,
	PSTATE_LEVEL = 0xf,
	PSTATE_32_BIT = 0x10,
};

INLINE bool struck_in_user(const struct sample_context *context)
{
	return !(READ_ONCE(context->regs.pstate) & PSTATE_LEVEL);
}

INLINE uint64_t tls_pointer(struct task_struct *task)
{
	return task->thread.uw.tp_value;
}

INLINE void put_registers(struct entry *entry, struct task_struct *task)
{
	const struct user_registers *saved = saved_registers(task);
	uint64_t pstate = 0;
	bpf_probe_read_kernel(entry->regs, sizeof entry->regs, saved);
	bpf_probe_read_kernel(&pstate, sizeof pstate, &saved->pstate);
	entry->is_32_bit = pstate & PSTATE_32_BIT;
}

#endif
