// Finds the live part of a thread's stack.
#pragma once

#include "goroutines.h"

enum {
	MAX_STACK = MAX_ENTRY - 2 * COPY_PAGE, // Leaves room for the rest of an entry.
	// A mapping up to this size is taken to be one stack. In a larger one, such as a heap
	// that holds coroutines, only so much is copied.
	LONE_STACK = 2 << 20,
	UNKNOWN_STACK = 64 << 10,
	// What a thread's first function may pop from above its first stack pointer.
	ROOT_FRAME = 32,
	EXTENT_LIFE_NS = 100 * 1000 * 1000,
	MAX_SIGNAL_FRAME = 32 << 10,
};

static long note_mapping(struct task_struct *task, struct vm_area_struct *vma,
			 struct stack_extent *out)
{
	out->low = vma->vm_start;
	out->top = vma->vm_end;
	return 0;
}

// With interrupts off, bpf_find_vma leaves the unlocking to work of which each CPU has one. In some
// kernels a second call, from an NMI inside the first, overwrites it, and the target's mmap_lock
// stays locked for good.
INLINE bool find_mapping(struct subject subject, uint64_t address, struct stack_extent *out)
{
	struct ring *cpu = this_cpu();
	if (!cpu || (subject.is_current && READ_ONCE(cpu->is_finding_vma)))
		return false;
	if (subject.is_current)
		WRITE_ONCE(cpu->is_finding_vma, true);
	long status = bpf_find_vma(subject.task, address, note_mapping, out, 0);
	if (subject.is_current)
		WRITE_ONCE(cpu->is_finding_vma, false);
	return status == 0;
}

// The C library puts a thread's control block right above its stack. Returns 0 if it is not there.
INLINE uint64_t pthread_stack_top(struct subject subject, const struct thread *thread, uint64_t sp,
				  uint64_t limit)
{
	uint64_t tls = tls_pointer(subject.task);
	// The main thread's block is on no stack, though its mapping may have merged with one.
	bool is_main = thread->pid == thread->tid && !thread->first_sp;
	if (is_main || tls <= sp || tls >= limit)
		return 0;
	if (TLS_POINTS_TO_ITSELF && read_user_word(subject, tls) != tls)
		return 0;
	uint64_t root = thread->first_sp + ROOT_FRAME;
	return root > sp && root < tls ? root : tls;
}

// Looking up a mapping is slow and fails while its lock is held, so the answer is kept.
INLINE void learn_extent(struct subject subject, struct thread *thread, uint64_t sp,
			 uint64_t now_ns)
{
	struct stack_extent *known = &thread->stack;
	bool inside = sp >= known->low && sp < known->top;
	if (inside && now_ns < known->expires_ns)
		return;
	struct stack_extent found = { .low = sp, .top = sp + MAX_STACK };
	bool mapped = find_mapping(subject, sp, &found);
	if (inside && !mapped)
		return;
	uint64_t top = subject.task->mm->start_stack + ROOT_FRAME;
	if (top <= sp || top > found.top + ROOT_FRAME)
		top = pthread_stack_top(subject, thread, sp, found.top);
	found.top_is_far = !top && found.top - found.low > LONE_STACK;
	if (top)
		found.top = top;
	// A coroutine's stack may be unmapped, and another put in its place.
	if (mapped)
		found.expires_ns = top ? UINT64_MAX : now_ns + EXTENT_LIFE_NS;
	*known = found;
}

struct signal_search {
	struct task_struct *task;
	uint64_t base, size; // Of the alternate stack.
	uint64_t interrupted_sp;
};

// The outermost signal frame is near the top, below register state of a size that varies. It is
// known by its copy of the alternate stack's base and size.
INLINE long search_signal_frame(uint32_t step, struct signal_search *search, bool is_current)
{
	struct subject subject = { search->task, is_current };
	uint64_t at = ((search->base + search->size) & ~15ULL) - 16 * (step + 2ULL);
	if (read_user_word(subject, at) != search->base ||
	    read_user_word(subject, at + 16) != search->size)
		return 0;
	search->interrupted_sp = read_user_word(subject, at + SIGNAL_FRAME_SP);
	return 1;
}

static long search_own_signal_frame(uint32_t step, struct signal_search *search)
{
	return search_signal_frame(step, search, true);
}

static long search_other_signal_frame(uint32_t step, struct signal_search *search)
{
	return search_signal_frame(step, search, false);
}

// What to copy of a task.
struct plan {
	enum entry_copy copy;
	struct entry_segment segments[ENTRY_SEGMENTS];
};

INLINE uint64_t plan_size(const struct plan *plan)
{
	return segment_room(&plan->segments[0]) + segment_room(&plan->segments[1]);
}

INLINE void plan_cap(struct plan *plan, uint64_t most)
{
	for (int i = 0; i < ENTRY_SEGMENTS; i++) {
		if (plan->segments[i].size > most) {
			plan->segments[i].size = most;
			plan->copy = COPY_CAPPED;
		}
		most -= plan->segments[i].size;
	}
}

INLINE struct entry_segment segment_from(uint64_t sp, uint64_t top)
{
	return (struct entry_segment){ sp - RED_ZONE, top - sp + RED_ZONE };
}

// The stack that the thread was made with. `far_top` may say where it ends in a large mapping.
INLINE struct entry_segment plan_thread_stack(struct plan *plan, const struct thread *thread,
					      uint64_t sp, uint64_t far_top)
{
	uint64_t top = thread->stack.top;
	if (thread->stack.top_is_far && far_top > sp && far_top - sp < LONE_STACK) {
		top = far_top;
	} else if (thread->stack.top_is_far && top - sp > UNKNOWN_STACK) {
		top = sp + UNKNOWN_STACK;
		plan->copy = COPY_CAPPED;
	}
	return segment_from(sp, top);
}

// Leaves a zeroed plan as it is if the task has no user side. The first segment stays empty unless
// the task is on its alternate signal stack, or runs a goroutine.
INLINE void plan_stack(struct plan *plan, struct subject subject, struct thread *thread,
		       uint64_t now_ns)
{
	struct task_struct *task = subject.task;
	uint64_t sp = user_stack_pointer(task);
	thread->go.system_sp = 0;
	// In the middle of exec, the registers are still the old program's, and there is no code.
	if ((task->flags & PF_KTHREAD) || !sp || !task->mm->start_code)
		return;
	plan->copy = COPY_WHOLE;

	struct signal_search search = { task, task->sas_ss_sp, task->sas_ss_size };
	if (sp - search.base < search.size) {
		uint64_t live = search.base + search.size - sp;
		plan->segments[0] = (struct entry_segment){ sp - RED_ZONE, live + RED_ZONE };
		bpf_loop(MIN(live, MAX_SIGNAL_FRAME) / 16,
			 subject.is_current ? search_own_signal_frame : search_other_signal_frame,
			 &search, 0);
		sp = search.interrupted_sp;
	}
	uint64_t go_top = search.size == GO_SIGNAL_STACK ? go_read_stacks(subject, thread) : 0;
	const struct go_stacks *go = &thread->go;
	bool in_goroutine = go_top && sp - go->low < go->top - go->low;
	uint64_t thread_sp = in_goroutine ? go->system_sp : sp;
	if (thread_sp) {
		learn_extent(subject, thread, thread_sp, now_ns);
		plan->segments[1] = plan_thread_stack(plan, thread, thread_sp, go_top);
	}
	// Of three stacks, a signal handler's is followed by the one that it interrupted.
	if (in_goroutine && plan->segments[0].size) {
		plan->segments[1] = segment_from(sp, go->top);
	} else if (in_goroutine) {
		plan->segments[0] = segment_from(sp, go->top);
	} else if (go_top && go->top && !plan->segments[0].size) {
		plan->segments[0] = plan->segments[1];
		plan->segments[1] = segment_from(go_lowest_live(go, UNKNOWN_STACK), go->top);
	}
	plan_cap(plan, MAX_STACK);
}

VERIFIED_ONCE int plan_own_stack(struct plan *plan, struct thread *thread, uint64_t now_ns)
{
	if (plan && thread)
		plan_stack(plan, subject_self(), thread, now_ns);
	return 0;
}
