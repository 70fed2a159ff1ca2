#include "capture/bpf/rings.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "kernel/events/event_place.h"

enum {
	STACK_RING_SIZE = 4 << 20, // 50 ms of 8 KB stacks at 10 kHz.
	PLAIN_RING_SIZE = 512 << 10, // For command lines alone.
	ALL_CPU_RINGS = 128 << 20, // With more than 32 CPUs, each gets less.
	SHARED_RING_PART = 4, // Of those; it stands in for them all while the pipeline stalls.
};

_Static_assert((int)TRACER_MAX_ENTRY == (int)MAX_ENTRY, "readers rely on the largest entry's size");

struct error *ring_layout_plan(const struct tracer_settings *settings, struct ring_layout *out)
{
	int possible_cpus = libbpf_num_possible_cpus();
	if (possible_cpus < 0)
		return error_create(-possible_cpus, "cannot count the CPUs");
	for (size_t i = 0; i < settings->cpu_count; i++)
		if (settings->cpus[i] < 0 || settings->cpus[i] >= possible_cpus)
			return error_create(0, "there is no CPU %d", settings->cpus[i]);

	bool has_stacks = tracer_copies_stacks(settings) || settings->lists_calls;
	*out = (struct ring_layout){
		.possible_cpus = possible_cpus,
		.cpu_ring_size = has_stacks ? STACK_RING_SIZE : PLAIN_RING_SIZE,
		.shared_ring_size = has_stacks ? MAX_ENTRY : PLAIN_RING_SIZE,
	};
	while (out->cpu_ring_size * settings->cpu_count > ALL_CPU_RINGS)
		out->cpu_ring_size /= 2;
	while (out->shared_ring_size < out->cpu_ring_size * settings->cpu_count / SHARED_RING_PART)
		out->shared_ring_size *= 2;
	out->arena_size = out->cpu_ring_size * settings->cpu_count + out->shared_ring_size;
	// Early in boot there may be no entropy yet, which is no reason to wait.
	if (getrandom(&out->secret, sizeof out->secret, GRND_INSECURE) < 0)
		return error_create(errno, "cannot get a random number");
	return NULL;
}

static size_t states_size(const struct rings *rings)
{
	return (rings->layout.possible_cpus + 1) * sizeof *rings->states;
}

static size_t doorbell_size(void)
{
	return 2 * (size_t)getpagesize();
}

static void *map_shared(int fd, size_t size, int protection)
{
	void *pages = mmap(NULL, size, protection, MAP_SHARED, fd, 0);
	return pages == MAP_FAILED ? NULL : pages;
}

static struct error *open_doorbell(struct doorbell *doorbell, int cpu, int map_fd)
{
	struct perf_event_attr attr = {
		.size = sizeof attr,
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_period = 1,
		.wakeup_events = 1,
	};
	SCOPED(fd_release) int fd = event_open_attr(attr, (struct event_place){ -1, cpu, -1, -1 });
	if (fd < 0 || bpf_map_update_elem(map_fd, &cpu, &fd, BPF_ANY))
		return error_create(errno, "cannot open a BPF output event on CPU %d", cpu);
	// The kernel overwrites a ring that is mapped read-only, so this one need never be read.
	doorbell->pages = map_shared(fd, doorbell_size(), PROT_READ);
	if (!doorbell->pages)
		return error_hint(error_create(errno, "cannot map a BPF output event"),
				  "raise the limit on locked memory (ulimit -l)");
	doorbell->fd = fd_take(&fd);
	return NULL;
}

static struct ring_view place_ring(struct rings *rings, uint32_t index, uint32_t offset,
				   uint32_t size)
{
	struct ring *state = &rings->states[index];
	// Each waking costs the target two switches, and only the shared ring loses by filling up.
	bool is_shared = index == rings->layout.possible_cpus;
	*state = (struct ring){ .offset = offset,
				.size = size,
				.wake_size = size / (is_shared ? 4 : 2) };
	return (struct ring_view){ .state = state,
				   .bytes = rings->arena + offset,
				   .size = size,
				   .secret = rings->layout.secret };
}

struct error *rings_open(struct rings *rings, const struct tracer_settings *settings,
			 struct ring_maps maps)
{
	const struct ring_layout *layout = &rings->layout;
	rings->doorbells = memory_alloc(layout->possible_cpus, sizeof *rings->doorbells);
	rings->arena = map_shared(maps.arena_fd, layout->arena_size, PROT_READ | PROT_WRITE);
	rings->states = map_shared(maps.rings_fd, states_size(rings), PROT_READ | PROT_WRITE);
	if (!rings->arena || !rings->states)
		return error_create(errno, "cannot map the BPF rings");

	for (uint32_t cpu = 0; cpu < layout->possible_cpus; cpu++)
		rings->states[cpu].skip_waits = settings->only_these_cpus;
	rings->lease_count = settings->cpu_count;
	rings->leases = memory_alloc(rings->lease_count, sizeof *rings->leases);
	uint32_t offset = 0;
	for (size_t i = 0; i < settings->cpu_count; i++, offset += layout->cpu_ring_size) {
		int cpu = settings->cpus[i];
		ring_lease_init(&rings->leases[i],
				place_ring(rings, cpu, offset, layout->cpu_ring_size));
		struct error *err = open_doorbell(&rings->doorbells[cpu], cpu, maps.doorbells_fd);
		if (err)
			return err;
	}
	// New kernels map a page at its first use, which costs more than unwinding what it holds.
	madvise(rings->arena, offset, MADV_POPULATE_READ);
	rings->shared = place_ring(rings, layout->possible_cpus, offset, layout->shared_ring_size);
	return NULL;
}

void rings_deinit(struct rings *rings)
{
	for (uint32_t cpu = 0; rings->doorbells && cpu < rings->layout.possible_cpus; cpu++) {
		if (rings->doorbells[cpu].pages) {
			munmap(rings->doorbells[cpu].pages, doorbell_size());
			close(rings->doorbells[cpu].fd);
		}
	}
	free(rings->doorbells);
	free(rings->leases);
	if (rings->arena)
		munmap(rings->arena, rings->layout.arena_size);
	if (rings->states)
		munmap(rings->states, states_size(rings));
}

static void hand_over(const struct entry *entry, tracer_room_fn *room, void *context)
{
	size_t size = entry->size;
	bool has_stack = entry->copy == COPY_WHOLE || entry->copy == COPY_CAPPED;
	size_t cut_size = has_stack ? sizeof *entry + sizeof(uint64_t) * entry->kernel_room : size;
	struct entry *copy = room(context, &size, cut_size);
	if (!copy)
		return;
	memcpy(copy, entry, size);
	if (size < entry->size) {
		copy->size = size;
		copy->copy = COPY_DROPPED;
	}
}

void rings_drain(struct rings *rings, tracer_room_fn *room, void *context)
{
	if (atomic_flag_test_and_set(&rings->shared_is_taken))
		return;
	struct ring *state = rings->shared.state;
	uint64_t head = __atomic_load_n(&state->head, __ATOMIC_ACQUIRE);
	uint64_t tail = __atomic_load_n(&state->tail, __ATOMIC_RELAXED);
	for (const struct entry *entry;
	     tail < head && (entry = ring_view_entry(&rings->shared, tail));) {
		if (entry->kind != ENTRY_PADDING)
			hand_over(entry, room, context);
		tail += entry->size;
		__atomic_store_n(&state->tail, tail, __ATOMIC_RELEASE);
	}
	atomic_flag_clear(&rings->shared_is_taken);
}

void rings_begin_batch(struct rings *rings)
{
	for (size_t i = 0; i < rings->lease_count; i++)
		ring_lease_begin(&rings->leases[i]);
	rings->lending = 0;
}

const struct entry *rings_borrow(struct rings *rings, struct chunk **chunk)
{
	chunk_drop(TAKE(rings->lent));
	for (; rings->lending < rings->lease_count; rings->lending++) {
		const struct entry *entry =
			ring_lease_next(&rings->leases[rings->lending], &rings->lent);
		if (entry) {
			*chunk = rings->lent;
			return entry;
		}
	}
	return NULL;
}

struct meter rings_read_meters(const struct rings *rings)
{
	struct meter total = { 0 };
	for (uint32_t cpu = 0; cpu < rings->layout.possible_cpus; cpu++) {
		const volatile struct meter *meter = &rings->states[cpu].meter;
		total.hooks_ns += meter->hooks_ns;
		total.entries_ns += meter->entries_ns;
		total.interrupts += meter->interrupts;
		total.clock_ns += meter->clock_ns;
		total.waits += meter->waits;
		total.thinned += meter->thinned;
		total.highest_threshold_ns =
			MAX(total.highest_threshold_ns, (uint64_t)meter->highest_threshold_ns);
	}
	return total;
}
