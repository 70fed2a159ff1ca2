// Writing to the rings, which all lie in one mapped array, the arena.
//
// The kernel's own ring buffers would have to sit in a map of maps, and filling that waits for an
// RCU grace period per CPU, which takes longer than all the rest of starting.
#pragma once

#include "threads.h"

struct {
	__uint(type, MAP_ARRAY);
	__uint(map_flags, MAP_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, ARENA_SLACK);
} arena SEC(".maps");

struct {
	__uint(type, MAP_ARRAY);
	__uint(map_flags, MAP_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct ring);
} rings SEC(".maps");

// A perf event per CPU, written to only to wake its reader.
struct {
	__uint(type, MAP_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(int));
} doorbells SEC(".maps");

enum {
	RESERVE_ATTEMPTS = 8,
	LARGE_ENTRY_PART = 8, // An entry over this part of a CPU's ring goes to the shared one.
	// Stacks that are not small draw on a budget, which is 250 MB a second for each CPU, and of
	// which a little can be saved up.
	BUDGET_NS_PER_BYTE = 4,
	// A clock's samples get so much for each period, but a quarter of the budget at least.
	// Copying it takes under 1% of a millisecond.
	COPY_PER_PERIOD = 64 << 10,
	SLOW_CLOCK_NS_PER_BYTE = 4 * BUDGET_NS_PER_BYTE,
	BUDGET_BURST_NS = 16 * 1000 * 1000,
	// The kernel judges a counter's interrupts by the mean time of about this many. Copying
	// so much in each takes some 20 us, at which it still allows 10,000 samples a second.
	JUDGED_INTERRUPTS = 128,
	MEAN_INTERRUPT_COPY = 96 << 10,
};

// Room for an entry, which holds up its ring until it is committed.
struct slot {
	uint64_t offset; // In the arena.
	uint64_t seal;
	uint32_t ring;
	bool wakes_reader;
};

// Good for ARENA_SLACK bytes. It is never NULL for an offset in a slot, but the verifier cannot
// know.
INLINE void *arena_at(uint64_t offset)
{
	uint32_t first = 0;
	char *base = bpf_map_lookup_elem(&arena, &first);
	barrier_var(offset);
	if (!base || offset > settings.arena_size)
		return NULL;
	barrier_var(offset);
	return base + offset;
}

INLINE struct ring *ring_at(uint32_t index)
{
	return bpf_map_lookup_elem(&rings, &index);
}

INLINE struct ring *this_cpu(void)
{
	return ring_at(bpf_get_smp_processor_id());
}

INLINE struct entry *entry_at(uint64_t offset)
{
	return arena_at(offset & -(uint64_t)ENTRY_ALIGNMENT); // It already is, as atomics require.
}

INLINE bool passes_wake_mark(struct ring *ring, uint64_t from, uint64_t to)
{
	uint64_t origin = READ_ONCE(ring->wake_origin);
	return ((from - origin) ^ (to - origin)) >= ring->wake_size;
}

enum claim { CLAIMED, CLAIM_RACED, CLAIM_FULL };

// An interrupt may claim in the middle of this, and any CPU may in the shared ring.
VERIFIED_ONCE int ring_claim(struct ring *ring, uint64_t size, struct slot *slot)
{
	if (!ring || !slot)
		return CLAIM_FULL;
	uint64_t tail = READ_ONCE(ring->tail), head = READ_ONCE(ring->head);
	uint64_t mask = ring->size - 1, to_end = ring->size - (head & mask);
	uint64_t start = size > to_end ? head + to_end : head;
	// An entry never wraps. One that would overwrite its own padding fits only an empty ring,
	// whose reader is idle, so that the tail can be moved for it.
	bool overruns = start + size - tail > ring->size;
	if (overruns && (head != tail || size > ring->size))
		return CLAIM_FULL;
	if (__sync_val_compare_and_swap(&ring->head, head, start + size) != head)
		return CLAIM_RACED;

	if (overruns)
		EXCHANGE(ring->tail, start);

	slot->offset = ring->offset + (start & mask);
	slot->seal = start ^ settings.secret;
	slot->wakes_reader = passes_wake_mark(ring, head, start + size);
	struct entry *padding =
		start == head || overruns ? NULL : entry_at(ring->offset + (head & mask));
	if (padding) {
		padding->size = to_end;
		padding->kind = ENTRY_PADDING;
		EXCHANGE(padding->seal, head ^ settings.secret);
	}
	return CLAIMED;
}

VERIFIED_ONCE int ring_reserve(uint32_t index, uint64_t size, struct slot *slot)
{
	struct ring *ring = ring_at(index);
	if (slot)
		slot->ring = index;
	int claim = CLAIM_RACED;
	for (int attempt = 0; claim == CLAIM_RACED && attempt < RESERVE_ATTEMPTS; attempt++)
		claim = ring_claim(ring, size, slot);
	return claim == CLAIMED;
}

INLINE bool ring_reserve_on_cpu(uint64_t size, struct slot *slot)
{
	uint32_t index = bpf_get_smp_processor_id();
	struct ring *own = ring_at(index);
	return (own && size <= own->size / LARGE_ENTRY_PART && ring_reserve(index, size, slot)) ||
	       ring_reserve(settings.shared_ring, size, slot);
}

// Gives back the end of a slot, unless another has been claimed behind it.
INLINE bool ring_shrink(struct slot *slot, uint64_t size, uint64_t new_size)
{
	struct ring *ring = ring_at(slot->ring);
	uint64_t start = slot->seal ^ settings.secret;
	if (!ring || __sync_val_compare_and_swap(&ring->head, start + size, start + new_size) !=
			     start + size)
		return false;
	slot->wakes_reader &= !passes_wake_mark(ring, start + new_size, start + size);
	return true;
}

// Begins an entry that has no registers or stacks.
INLINE struct entry *short_entry_write(const struct slot *slot, uint64_t size, enum entry_kind kind,
				       struct task_struct *task, const struct thread *thread)
{
	struct entry *entry = entry_at(slot->offset);
	if (!entry)
		return NULL;
	entry->size = size;
	entry->kind = kind;
	entry->copy = COPY_NONE;
	entry->pid = thread->pid;
	entry->tid = thread->tid;
	entry->cpu = thread->cpu;
	entry->kernel_room = entry->kernel_frames = 0;
	entry->cgroup = settings.cgroup_ids ? cgroup_id(perf_cgroup(task)) : 0;
	return entry;
}

INLINE void ring_commit(struct entry *entry, const struct slot *slot)
{
	EXCHANGE(entry->seal, slot->seal); // A full barrier.
}

INLINE void ring_commit_and_wake(void *context, struct entry *entry, const struct slot *slot)
{
	uint32_t nothing = 0;
	ring_commit(entry, slot);
	if (slot->wakes_reader)
		bpf_perf_event_output(context, &doorbells, CURRENT_CPU, &nothing, sizeof nothing);
}

INLINE bool may_thin(uint64_t stack_size)
{
	return !settings.never_thin && stack_size > SMALL_STACK;
}

// Whether this CPU may copy so much now.
INLINE bool budget_allows(struct ring *cpu, enum budget budget, uint64_t size, uint64_t now_ns)
{
	if (!may_thin(size))
		return true;
	uint64_t paid_until_ns = cpu->paid_until_ns[budget];
	if (paid_until_ns > now_ns + BUDGET_BURST_NS)
		return false;
	uint64_t price_ns =
		budget == BUDGET_SAMPLES ? control.clock_period_ns / COPY_PER_PERIOD : 0;
	price_ns = MAX(MIN(price_ns, SLOW_CLOCK_NS_PER_BYTE), BUDGET_NS_PER_BYTE);
	cpu->paid_until_ns[budget] = MAX(paid_until_ns, now_ns) + size * price_ns;
	return true;
}

// Whether a counter's interrupt may copy so much. If they are slow on average, however rare, the
// kernel lowers perf_event_max_sample_rate for the whole machine.
INLINE bool interrupt_allows(struct ring *cpu, uint64_t size)
{
	cpu->recent_copies -= cpu->recent_copies / JUDGED_INTERRUPTS;
	if (may_thin(size) && cpu->recent_copies + size > JUDGED_INTERRUPTS * MEAN_INTERRUPT_COPY)
		return false;
	cpu->recent_copies += size;
	return true;
}
