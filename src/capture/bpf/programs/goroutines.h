// Finds the stacks of a thread of a Go program, in the runtime's own structures: `m` for the
// thread, and a `g` for its goroutine and for its system stack.
//
// A compiler may live for less time than it takes to tell BPF about a process. So nothing here
// depends on the program's file, and every pointer is confirmed by one that leads back.
#pragma once

#include "rings.h"
#include "user_memory.h"

// Go gives each thread a signal stack of this size, which spares nearly all others any reading.
enum { GO_SIGNAL_STACK = 32 << 10 };

// Offsets in a `g` and an `m`. Go 1.25 took a word out of the saved registers, which moved the
// rest.
enum { G_LOW = 0, G_TOP = 8, G_M = 48, G_SAVED_SP = 56, G_SAVED_PC = 64, G_SAVED_LINK = 96 };
enum { M_SYSTEM_G = 0, M_GOROUTINE = 192, M_SET_SINCE_1_25 = 64, SHIFT_SINCE_1_25 = 8 };

INLINE uint64_t go_system_g(struct subject subject, uint64_t m)
{
	uint64_t g = m ? read_user_word(subject, m + M_SYSTEM_G) : 0;
	return g && read_user_word(subject, g + G_M) == m ? g : 0;
}

// Go code keeps its `g` in a register. C may not, but a thread's `m` seldom changes, and the `g` is
// usually the first thread-local variable too.
INLINE uint64_t go_find_system_g(struct subject subject, struct thread *thread)
{
	uint64_t m = read_user_word(subject, go_register(subject.task) + G_M);
	uint64_t g = go_system_g(subject, m);
	if (!g)
		g = go_system_g(subject, m = thread->go_m);
	if (!g) {
		uint64_t local =
			read_user_word(subject, tls_pointer(subject.task) + FIRST_TLS_WORD);
		g = go_system_g(subject, m = read_user_word(subject, local + G_M));
	}
	thread->go_m = g ? m : 0;
	return g;
}

// Fills thread->go, and returns the top of the system stack as the runtime knows it; or 0.
INLINE uint64_t go_read_stacks(struct subject subject, struct thread *thread)
{
	uint64_t system = go_find_system_g(subject, thread), m = thread->go_m;
	if (!system)
		return 0;
	struct go_stacks *go = &thread->go;
	*go = (struct go_stacks){ read_user_word(subject, system + G_SAVED_SP) };
	uint64_t shift = read_user_word(subject, m + M_SET_SINCE_1_25) ? SHIFT_SINCE_1_25 : 0;
	uint64_t g = read_user_word(subject, m + M_GOROUTINE - shift);
	if (g && read_user_word(subject, g + G_M) == m) {
		read_user(subject, &go->low, 2 * sizeof go->low, g + G_LOW);
		read_user(subject, &go->sp, 2 * sizeof go->sp, g + G_SAVED_SP);
		go->link =
			HAS_LINK_REGISTER ? read_user_word(subject, g + G_SAVED_LINK - shift) : 0;
	}
	return read_user_word(subject, system + G_TOP);
}

// Where the goroutine's stack is in use from, while the thread is on its system stack. A call to
// the vdso saves nothing, so `sp` may be stale, and at least the top `most` bytes are taken.
INLINE uint64_t go_lowest_live(const struct go_stacks *go, uint64_t most)
{
	uint64_t low = go->top - go->low > most ? go->top - most : go->low + RED_ZONE;
	return go->sp - go->low < go->top - go->low ? MIN(go->sp, low) : low;
}
