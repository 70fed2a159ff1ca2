// Fills an entry with a task's registers and stacks.
#pragma once

#include "extent.h"
#include "return_probes.h"
#include "sparse_copy.h"
#include "walker_calls.h"

enum { KERNEL_ROOM = 1 + MAX_KERNEL_FRAMES, KERNEL_STACK_SIZE = 8 * MAX_KERNEL_FRAMES };

// A kernel stack waits here until its entry is reserved, which then takes no more of the ring than
// it fills. There is one for each kind of entry, as their programs may interrupt each other.
struct {
	__uint(type, MAP_PERCPU_ARRAY);
	__uint(max_entries, ENTRY_WAKER + 1);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, KERNEL_STACK_SIZE);
} kernel_stacks SEC(".maps");

struct page_copy {
	struct task_struct *task;
	struct entry_segment segment;
	uint64_t bitmap, bytes; // Offsets in the arena.
};

// Large reads take half the time of single pages. A step past the last block reads nothing.
INLINE long copy_block(uint64_t block, const struct page_copy *copy, bool is_current)
{
	uint64_t from = MIN(block * SMALL_STACK, copy->segment.size);
	uint64_t size = MIN(copy->segment.size - from, SMALL_STACK);
	void *out = arena_at(copy->bytes + from);
	barrier_var(size);
	if (!out || size > SMALL_STACK)
		return 1;
	return size && read_user((struct subject){ copy->task, is_current }, out, size,
				 copy->segment.address + from);
}

static long copy_own_block(uint32_t block, const struct page_copy *copy)
{
	return copy_block(block, copy, true);
}

static long copy_other_block(uint32_t block, const struct page_copy *copy)
{
	return copy_block(block, copy, false);
}

// One page that is not in memory fails it all.
INLINE bool copy_in_blocks(struct page_copy *copy, struct subject subject)
{
	uint64_t steps = (copy->segment.size + SMALL_STACK - 1) / SMALL_STACK + 1;
	return bpf_loop(steps, subject.is_current ? copy_own_block : copy_other_block, copy, 0) ==
	       steps;
}

INLINE long copy_page(uint64_t page, const struct page_copy *copy, bool is_current)
{
	uint64_t start = copy->segment.address, end = start + copy->segment.size;
	uint64_t page_start = (start / COPY_PAGE + page) * COPY_PAGE;
	uint64_t from = MAX(page_start, start);
	uint64_t size = MIN(page_start + COPY_PAGE, end) - from;
	void *out = arena_at(copy->bytes + (from - start));
	uint64_t *holes = arena_at(copy->bitmap + page / 64 * 8);
	barrier_var(size);
	if (!out || !holes || size > COPY_PAGE)
		return 1;
	if (page % 64 == 0)
		*holes = 0;
	if (read_user((struct subject){ copy->task, is_current }, out, size, from))
		*holes |= 1ULL << page % 64;
	return 0;
}

static long copy_own_page(uint32_t page, const struct page_copy *copy)
{
	return copy_page(page, copy, true);
}

static long copy_other_page(uint32_t page, const struct page_copy *copy)
{
	return copy_page(page, copy, false);
}

// An entry in the making.
struct draft {
	enum entry_kind kind;
	uint64_t time_ns;
	uint64_t kernel_room;
	bool all_or_nothing;
	struct plan plan;
	struct slot slot;
};

INLINE uint64_t draft_size(const struct draft *draft)
{
	return entry_room(sizeof(struct entry) + 8 * draft->kernel_room + plan_size(&draft->plan));
}

// Without room for the user stack, the entry goes without, if it may.
INLINE bool draft_reserve_or_cut(struct draft *draft)
{
	if (ring_reserve_on_cpu(draft_size(draft), &draft->slot))
		return true;
	if (draft->all_or_nothing)
		return false;
	if (draft->plan.copy != COPY_NONE)
		draft->plan = (struct plan){ .copy = COPY_DROPPED };
	return ring_reserve_on_cpu(draft_size(draft), &draft->slot);
}

// Fills in what the kinds of entries have in common, but for the kernel's stack. `thread` may be
// NULL.
INLINE struct entry *draft_write(const struct draft *draft, struct subject subject,
				 const struct thread *thread)
{
	struct entry *entry = entry_at(draft->slot.offset);
	if (!entry)
		return NULL;
	entry->size = draft_size(draft);
	entry->kind = draft->kind;
	entry->copy = draft->plan.copy;
	entry->time_ns = entry->walk_key = draft->time_ns;
	entry->cpu = bpf_get_smp_processor_id();
	entry->cgroup = settings.cgroup_ids ? cgroup_id(perf_cgroup(subject.task)) : 0;
	entry->kernel_room = draft->kernel_room;
	entry->kernel_frames = entry->stack_words = 0;
	entry->code_key = 0;
	put_registers(entry, subject.task);
	entry->segments_with_holes = 0;
	entry->is_go = thread && thread->go.system_sp;
	if (thread && thread->go.system_sp)
		entry->go = thread->go;
	if (draft->plan.copy == COPY_NONE)
		entry->syscall = NO_SYSCALL;

	uint64_t offset = draft->slot.offset + sizeof *entry + 8 * draft->kernel_room;
	for (int i = 0; i < ENTRY_SEGMENTS; i++) {
		const struct entry_segment *segment = &draft->plan.segments[i];
		struct page_copy copy = { subject.task, *segment, offset,
					  offset + segment_bitmap_size(segment) };
		entry->segments[i] = *segment;
		if (segment->size && !copy_in_blocks(&copy, subject)) {
			entry->segments_with_holes |= 1 << i;
			bpf_loop(segment_pages(segment),
				 subject.is_current ? copy_own_page : copy_other_page, &copy, 0);
		}
		offset += segment_room(segment);
	}
	undo_probes(subject.task, draft->slot.offset);
	entry->pid = thread ? thread->pid : visible_id(subject.task->group_leader);
	entry->tid = thread ? thread->tid : visible_id(subject.task);
	return entry;
}

INLINE uint64_t *kernel_frames(struct entry *entry)
{
	return (uint64_t *)(entry + 1) + 1;
}

INLINE uint64_t count_frames(long bytes_or_error)
{
	return bytes_or_error > 0 ? (uint64_t)bytes_or_error / 8 : 0;
}

VERIFIED_ONCE int draft_write_own(struct draft *draft, struct thread *thread)
{
	return draft && draft_reserve_or_cut(draft) && draft_write(draft, subject_self(), thread);
}

// Reserves and fills an entry about the running task; NULL if there is no room for it. The caller
// adds what belongs to its kind, and commits it. `context` is the program's.
INLINE struct entry *entry_begin(void *context, struct draft *draft, struct thread *thread)
{
	uint32_t kind = draft->kind;
	if (thread && kind != ENTRY_WAKER)
		thread->sampled_ns = draft->time_ns;
	void *frames = draft->kernel_room ? bpf_map_lookup_elem(&kernel_stacks, &kind) : NULL;
	uint64_t count = 0;
	if (frames) {
		count = count_frames(bpf_get_stack(context, frames, KERNEL_STACK_SIZE, 0));
		draft->kernel_room = 1 + count;
	}
	struct entry *entry = draft_write_own(draft, thread) ? entry_at(draft->slot.offset) : NULL;
	barrier_var(count);
	if (entry && count && count <= MAX_KERNEL_FRAMES) {
		bpf_probe_read_kernel(kernel_frames(entry), 8 * count, frames);
		entry->kernel_frames = count;
	}
	if (entry)
		make_copy_sparse(&draft->slot);
	return entry;
}

// A sample that gave up for the size of its stack keeps its weight, and so is not lost.
INLINE void count_unwritten(const struct draft *draft, struct ring *cpu)
{
	__sync_fetch_and_add(draft->all_or_nothing ? &cpu->meter.thinned : &control.lost_samples,
			     1);
}
