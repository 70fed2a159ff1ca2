// A return probe puts the address of the kernel's trampoline in place of a function's return
// address. This puts the true ones back, in the copy of the stack.
#pragma once

#include "rings.h"

enum { MAX_RETURN_SEARCH = 4096 }; // Words, for all probed frames together.

struct return_search {
	struct return_instance *instance; // The innermost that is not yet restored.
	uint64_t depth; // How far below its stack pointer the search is.
	uint64_t trampoline;
	struct entry_segment stack;
	uint64_t bytes, link; // Offsets in the arena: of the copy, and of the link register's.
};

// On x86-64 the return address lies at the stack pointer that the function was entered with. On
// arm64 it is saved somewhere below that, maybe signed, or else is still in the link register.
static long restore_return_address(uint32_t step, struct return_search *search)
{
	struct return_instance *instance = search->instance;
	uint64_t highest = BPF_CORE_READ(instance, stack) - (HAS_LINK_REGISTER ? 8 : 0);
	uint64_t slot = highest - search->depth - search->stack.address;
	bool in_copy = slot < search->stack.size;
	uint64_t *word = arena_at(in_copy ? search->bytes + (slot & -8ULL) : search->link);
	if (!instance || !word)
		return 1;
	bool found = (*word ^ search->trampoline) << 16 == 0 && (in_copy || HAS_LINK_REGISTER);
	if (found)
		*word = BPF_CORE_READ(instance, orig_ret_vaddr);
	search->depth = opaque(search->depth + 8);
	if (found || !in_copy || !HAS_LINK_REGISTER) {
		search->instance = BPF_CORE_READ(instance, next);
		search->depth = 0;
	}
	return 0;
}

VERIFIED_ONCE int undo_probes_of(uint64_t probe_state, uint64_t memory, uint64_t entry_offset)
{
	struct uprobe_task *probed = (void *)probe_state;
	struct mm_struct *mm = (void *)memory;
	struct entry *entry = entry_at(entry_offset);
	if (!bpf_core_field_exists(mm->uprobes_state.xol_area) || !entry)
		return 0;
	struct return_search search = {
		.instance = BPF_CORE_READ(probed, return_instances),
		.trampoline = BPF_CORE_READ(mm, uprobes_state.xol_area, vaddr),
		.stack = entry->segments[1],
		.bytes = entry_offset + entry_stack_offset(entry),
		.link = entry_offset + __builtin_offsetof(struct entry, regs[REGISTER_LINK]),
	};
	// The thread may be in the kernel's page itself: stepping over a probed instruction there,
	// or just returned to the trampoline.
	struct return_instance *innermost = search.instance;
	if (entry->regs[REGISTER_IP] - search.trampoline < COPY_PAGE) {
		if (!innermost || BPF_CORE_READ(probed, active_uprobe)) {
			entry->regs[REGISTER_IP] = BPF_CORE_READ(probed, vaddr);
		} else if (entry->regs[REGISTER_SP] - BPF_CORE_READ(innermost, stack) + 16 <= 24) {
			entry->regs[REGISTER_IP] = BPF_CORE_READ(innermost, orig_ret_vaddr);
			entry->regs[REGISTER_SP] =
				BPF_CORE_READ(innermost, stack) + (HAS_LINK_REGISTER ? 0 : 8);
		}
	}
	bpf_loop(MAX_RETURN_SEARCH, restore_return_address, &search, 0);
	return 0;
}

// For an entry that has the task's registers and stack.
INLINE void undo_probes(struct task_struct *task, uint64_t entry_offset)
{
	if (bpf_core_field_exists(task->utask) && task->utask)
		undo_probes_of((uint64_t)BPF_CORE_READ(task, utask),
			       (uint64_t)BPF_CORE_READ(task, mm), entry_offset);
}
