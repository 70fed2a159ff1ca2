// What a BPF walker and its runtime's reader share. Both sides are compiled from it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// BPF has no calls that return a struct, or take more than five arguments.
#define WALKER_INLINE static inline __attribute__((always_inline, unused))

enum {
	MAX_WALKERS = 8,
	MAX_RAW_FRAMES = 1024,
	MAX_WALKER_STEPS = 4096,
	WALKER_CONFIG_SIZE = 256,
	MAX_SNAPSHOT = 8 << 10,
	SNAPSHOTS_SIZE = 20 << 10, // One more may start below this.
};

// Addresses and offsets for one process, in a struct of the runtime's own.
struct walker_config {
	_Alignas(8) uint8_t bytes[WALKER_CONFIG_SIZE];
};

// A frame as it was when the sample was taken. Only its runtime gives the words a meaning.
struct raw_frame {
	uint64_t function; // Where the function is described.
	uint64_t identity; // Tells it from another function that gets the same address.
	uint64_t position; // Within the function.
	uint64_t stack_address; // Places it among the native frames.
};

// For making an identity out of several words.
WALKER_INLINE uint64_t identity_mix(uint64_t identity, uint64_t word)
{
	identity = (identity ^ word) * 0x9e3779b97f4a7c15;
	return identity ^ identity >> 32;
}

// A copy of memory that may be gone by the time it is needed. Its bytes follow, padded to 8.
struct snapshot {
	uint64_t address, size;
};

enum walker_end { WALKER_WHOLE, WALKER_TOO_DEEP, WALKER_UNREADABLE };

// What a walker found in one thread. The frames follow, innermost first, and then the snapshots.
struct walker_report {
	uint16_t frame_count, end;
	uint32_t snapshots_size;
	uint64_t facts[3]; // The runtime's own; zero unless its walker sets them.
};
