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
	FIRST_TLS_WORD = -8, // From the thread pointer.
	HAS_LINK_REGISTER = false,
	USER_CODE_32 = 0x23,
	FLAG_EXACT_IP = 1 << 3, // Unused by the processor; perf sets it for a precise sample.
};
#define CODE_ADDRESS_MASK UINT64_MAX

INLINE bool struck_in_user(const struct sample_context *context)
{
	return READ_ONCE(context->regs.cs) & 3;
}

INLINE bool ip_is_exact(const struct sample_context *context)
{
	return READ_ONCE(context->regs.flags) & FLAG_EXACT_IP;
}

INLINE uint64_t tls_pointer(struct task_struct *task)
{
	return task->thread.fsbase;
}

INLINE uint64_t go_register(struct task_struct *task)
{
	return READ_ONCE(saved_registers(task)->r14);
}

INLINE void read_registers(uint64_t *out, struct task_struct *task)
{
	const volatile struct user_registers *saved = saved_registers(task);
	uint16_t cs = *(const volatile uint16_t *)&saved->cs;
	*out++ = saved->ax, *out++ = saved->bx, *out++ = saved->cx, *out++ = saved->dx;
	*out++ = saved->si, *out++ = saved->di, *out++ = saved->bp, *out++ = saved->sp;
	*out++ = saved->ip, *out++ = saved->flags;
	*out++ = cs, *out++ = *(const volatile uint16_t *)&saved->ss;
	*out++ = saved->r8, *out++ = saved->r9, *out++ = saved->r10, *out++ = saved->r11;
	*out++ = saved->r12, *out++ = saved->r13, *out++ = saved->r14, *out++ = saved->r15;
}

INLINE void put_registers(struct entry *entry, struct task_struct *task)
{
	const volatile struct user_registers *saved = saved_registers(task);
	uint16_t cs = *(const volatile uint16_t *)&saved->cs;
	read_registers(entry->regs, task);
	entry->is_32_bit = cs == USER_CODE_32;
	entry->syscall = cs == USER_CODE_32 ? NO_SYSCALL : (int32_t)saved->orig_ax;
	entry->first_argument = saved->di;
}

#else

enum {
	RED_ZONE = 0,
	SIGNAL_FRAME_SP = 416,
	TLS_POINTS_TO_ITSELF = false,
	FIRST_TLS_WORD = 16,
	HAS_LINK_REGISTER = true,
	PSTATE_LEVEL = 0xf,
	PSTATE_32_BIT = 0x10,
};
#define CODE_ADDRESS_MASK (UINT64_MAX >> 16) // Takes the signature off a return address.

INLINE bool struck_in_user(const struct sample_context *context)
{
	return !(READ_ONCE(context->regs.pstate) & PSTATE_LEVEL);
}

INLINE bool ip_is_exact(const struct sample_context *context)
{
	return false;
}

INLINE uint64_t tls_pointer(struct task_struct *task)
{
	return task->thread.uw.tp_value;
}

INLINE uint64_t go_register(struct task_struct *task)
{
	uint64_t x28 = 0;
	bpf_probe_read_kernel(&x28, sizeof x28, (const uint64_t *)saved_registers(task) + 28);
	return x28;
}

INLINE void read_registers(uint64_t *out, struct task_struct *task)
{
	bpf_probe_read_kernel(out, ENTRY_REGISTERS * sizeof *out, saved_registers(task));
}

INLINE void put_registers(struct entry *entry, struct task_struct *task)
{
	const struct user_registers *saved = saved_registers(task);
	uint64_t pstate = 0;
	read_registers(entry->regs, task);
	bpf_probe_read_kernel(&pstate, sizeof pstate, &saved->pstate);
	entry->is_32_bit = pstate & PSTATE_32_BIT;
	entry->syscall =
		entry->is_32_bit ? NO_SYSCALL : BPF_CORE_READ((struct pt_regs *)saved, syscallno);
	entry->first_argument = BPF_CORE_READ((struct pt_regs *)saved, orig_x0);
}

#endif
