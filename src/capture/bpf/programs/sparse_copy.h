// Cuts the copy of a stack down to the words that unwinding reads, if the shared rules lead from
// its leaf to its root. The rest of its room goes back to the ring, so the next copy lands in
// memory that is still in the cache.
#pragma once

#include "rings.h"

enum { MAX_STACK_WORDS = 256, WORD = 8 };

// For each kind of entry, as their programs may interrupt each other.
struct {
	__uint(type, MAP_PERCPU_ARRAY);
	__uint(max_entries, ENTRY_WAKER + 1);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, MAX_STACK_WORDS * sizeof(struct stack_word));
} stack_words SEC(".maps");

struct word_search {
	uint64_t code_key;
	uint64_t pc, sp, fp, link;
	struct entry_segment stack;
	uint64_t bytes; // The offset of its copy in the arena.
	struct stack_word *words;
	uint64_t count;
	bool at_root;
};

// It is the same after fork, and changes with exec and with nearly any change of the code.
INLINE uint64_t code_key(struct task_struct *task)
{
	struct mm_struct *mm = task->mm;
	return (mm->start_stack ^ mm->end_code << 16 ^ mm->exec_vm << 40) | 1;
}

INLINE bool keep_word(struct word_search *search, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - search->stack.address, count = search->count;
	const uint64_t *word = arena_at(search->bytes + offset);
	barrier_var(count);
	if (!word || offset > search->stack.size - WORD || count >= MAX_STACK_WORDS)
		return false;
	search->words[count] = (struct stack_word){ address, *value = *word };
	search->count = opaque(count + 1);
	return true;
}

static long keep_frame(uint32_t depth, struct word_search *search)
{
	struct shared_place place = shared_rule_place(&control.rules, search->code_key,
						      search->pc & CODE_ADDRESS_MASK, depth);
	uint64_t rule = READ_ONCE(*place.slot);
	if (rule >> SHARED_TAG_SHIFT != place.tag)
		return 1;
	search->at_root = rule & SHARED_ROOT;
	uint64_t base = rule & SHARED_FROM_FP ? search->fp : search->sp;
	uint64_t cfa = search->sp = base + shared_offset_unpack(SHARED_CFA, rule);
	uint64_t return_below = shared_offset_unpack(SHARED_RETURN, rule);
	uint64_t fp_below = shared_offset_unpack(SHARED_FP, rule);
	search->pc = search->link;
	return !(rule & SHARED_STEP) ||
	       (return_below && !keep_word(search, cfa - return_below, &search->pc)) ||
	       (fp_below && !keep_word(search, cfa - fp_below, &search->fp));
}

// For an entry that has the running task's registers and stacks.
VERIFIED_ONCE int make_copy_sparse(struct slot *slot)
{
	struct entry *entry = slot ? entry_at(slot->offset) : NULL;
	if (!entry || entry->segments[0].size || entry->segments[1].size < WORD ||
	    entry->segments_with_holes || entry->is_go || entry->is_32_bit)
		return 0;
	uint32_t kind = entry->kind;
	uint64_t header_size = sizeof *entry + WORD * entry->kernel_room;
	struct word_search search = {
		.code_key = entry->code_key = code_key(bpf_get_current_task_btf()),
		.pc = entry->regs[REGISTER_IP],
		.sp = entry->regs[REGISTER_SP],
		.fp = entry->regs[REGISTER_FP],
		.link = entry->regs[REGISTER_LINK],
		.stack = entry->segments[1],
		.bytes = slot->offset + entry_stack_offset(entry),
		.words = bpf_map_lookup_elem(&stack_words, &kind),
		.count = opaque(0),
	};
	if (!search.words)
		return 0;
	bpf_loop(MAX_STACK_WORDS, keep_frame, &search, 0);
	uint64_t size = search.count * sizeof *search.words;
	void *out = arena_at(slot->offset + header_size);
	barrier_var(size);
	if (!search.at_root || !out || !size || size > search.stack.size ||
	    size > MAX_STACK_WORDS * sizeof *search.words)
		return 0;
	bpf_probe_read_kernel(out, size, search.words);
	entry->stack_words = search.count;
	if (ring_shrink(slot, entry->size, entry_room(header_size + size)))
		entry->size = entry_room(header_size + size);
	return 0;
}
