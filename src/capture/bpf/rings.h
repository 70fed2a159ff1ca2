// The reading side of the rings that the BPF programs write.
#pragma once

#include <stdatomic.h>

#include "capture/bpf/ring_lease.h"
#include "capture/bpf/tracer_types.h"

// The arena holds a ring for each chosen CPU, and then the shared one.
struct ring_layout {
	uint32_t possible_cpus;
	uint32_t cpu_ring_size, shared_ring_size, arena_size;
	uint64_t secret;
};
struct error *ring_layout_plan(const struct tracer_settings *settings, struct ring_layout *out);

struct doorbell {
	int fd;
	void *pages; // NULL if the CPU has none.
};

struct rings {
	struct ring_layout layout;
	uint8_t *arena; // Written to only where an entry is being read.
	struct ring *states; // By CPU, and then the shared ring's.
	struct doorbell *doorbells; // By CPU.
	struct ring_view shared;
	atomic_flag shared_is_taken;

	struct ring_lease *leases;
	size_t lease_count, lending;
	struct chunk *lent; // Holds the entry that was handed out last.
};

struct ring_maps {
	int arena_fd, rings_fd, doorbells_fd;
};

// Takes a zeroed struct with its layout set. On failure too, call rings_deinit afterwards.
struct error *rings_open(struct rings *rings, const struct tracer_settings *settings,
			 struct ring_maps maps);
void rings_deinit(struct rings *rings);

// As tracer.h describes them.
void rings_drain(struct rings *rings, tracer_room_fn *room, void *context);
void rings_begin_batch(struct rings *rings);
const struct entry *rings_borrow(struct rings *rings, struct chunk **chunk);

struct meter rings_read_meters(const struct rings *rings); // Of all CPUs together.
