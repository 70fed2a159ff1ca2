// What a BPF walker is written against. A walker follows a runtime's frames at the moment of a
// sample, where they do not lie on the native stack or point at memory that soon changes.
//
// A runtime's walker is the file walker.h in its folder, which defines walker_begin and
// walker_step. It becomes a BPF object of its own, which is loaded when that runtime is first met.
// Tests compile the same file for the host, with tests/support/host_walker.h in the place of BPF.
#pragma once

#include "runtime/walker_abi.h"

// The verifier does not track this memory, so what changes from step to step belongs here.
struct walker_state {
	struct walker_report report;
	uint64_t pc, sp, fp; // The thread's user registers.
	uint64_t registers[33]; // All of them, in perf's order for the architecture.
	uint64_t tls; // Its thread pointer.
	uint64_t argument; // The first of the system call, if it is in one.
	int32_t pid, tid; // As the process itself knows them, also in a container.
	uint64_t cursor[8]; // The walker's own, zero at first.
	_Alignas(8) uint8_t buffer[1024]; // The walker's own, for reading into.
};

struct walker {
	const void *config; // What the runtime's `attach` put in its process's walker_config.
	struct walker_state *state;
	struct walker_host *host;
};

// A runtime defines these two. The first finds the innermost frame, and the second handles one
// frame. Each returns whether there is more to do, and is free to return walker_fail().
WALKER_INLINE bool walker_begin(const struct walker *walker);
WALKER_INLINE bool walker_step(const struct walker *walker);

// The verifier must see that `size` fits `out`. On failure `out` is zeroed.
WALKER_INLINE bool walker_read(const struct walker *walker, uint64_t address, void *out,
			       uint32_t size);
// False, and the stack counts as too deep, once there is no room.
WALKER_INLINE bool walker_push(const struct walker *walker, struct raw_frame frame);
// Whether to send snapshots of this frame's function: true when a process first shows it, and ever
// more rarely after that, in case they were lost.
WALKER_INLINE bool walker_is_new(const struct walker *walker, const struct raw_frame *frame);
// Sends memory along with the frames, where target_read finds it. It is left out if it is larger
// than MAX_SNAPSHOT or there is no room, and target_read then asks the live process.
WALKER_INLINE void walker_snapshot(const struct walker *walker, uint64_t address, uint64_t size);

// Zero if it cannot be read.
WALKER_INLINE uint64_t walker_word(const struct walker *walker, uint64_t address)
{
	uint64_t word = 0;
	walker_read(walker, address, &word, sizeof word);
	return word;
}

WALKER_INLINE bool walker_fail(const struct walker *walker)
{
	walker->state->report.end = WALKER_UNREADABLE;
	return false;
}
