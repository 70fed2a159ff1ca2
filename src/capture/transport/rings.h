// The memory in which the kernel leaves records: two rings for each CPU. Mappings, names and forks
// have one to themselves, so that a flood of samples cannot push them out.
#pragma once

#include "base/notes.h"
#include "kernel/events/event.h"

// It belongs to an event of its own that counts nothing, and so outlives any thread of the target.
struct ring {
	int fd; // For PERF_EVENT_IOC_SET_OUTPUT, and to poll.
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size;
	uint64_t head, tail;
};

struct cpu_rings {
	uint32_t cpu;
	struct ring samples, side;
};

typedef VECTOR(struct cpu_rings) ring_vector;

struct ring_settings {
	size_t sample_bytes, side_bytes; // Powers of two.
	size_t wake_bytes; // The reader wakes at an eighth of a ring, or at this if it is less.
	bool exact; // Fail where locked memory is short, instead of halving the rings.
	clockid_t clock;
	const char *event_name; // For messages.
};

struct error *cpu_rings_init(ring_vector *rings, const u32_vector *cpus,
			     struct ring_settings settings, struct notes *notes);
void cpu_rings_deinit(ring_vector *rings);

enum { RING_MAX_RECORD = 1 << 16 };

// Takes note of what the kernel has written so far. Returns whether that left too little room for
// a record.
bool ring_begin(struct ring *ring);
// Returns the next whole record of those, or NULL. It lies in the ring, or in `scratch` if it wraps
// around, until the next call.
const uint8_t *ring_next(struct ring *ring, uint8_t scratch[RING_MAX_RECORD],
			 struct perf_event_header *header);
