// Reads the memory of a process that is being recorded. All of it is hostile input.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "format/language.h"

enum { MAX_TARGET_STRING = 1024, MAX_READS_PER_STACK = 16384 };

struct target_memory {
	int32_t pid, tid; // It is read through the thread, which may outlive the main one.
	// Cached bytes are of this epoch, which began after the current sample was taken. What a
	// runtime has derived from memory that may be reused is to be checked once in each.
	uint64_t epoch;
	struct memory_cache *cache; // May be NULL. Processes share one, and differ in their epochs.
	struct cursor snapshots; // From a BPF walker. They serve before the process is asked.
	size_t reads_left; // System calls, for the current stack.
	enum language_end
		failure; // Why the last read that failed did: UNREADABLE, GONE, NO_ACCESS.
	// Stands in for the process in tests, unless it is NULL.
	bool (*read)(void *context, uint64_t address, void *out, size_t size);
	void *context;
};

struct memory_cache *memory_cache_create(void); // Release it with free.

// On failure these zero `out`, or give 0.
bool target_read(struct target_memory *memory, uint64_t address, void *out, size_t size);
bool target_read_fresh(struct target_memory *memory, uint64_t address, void *out, size_t size);
uint64_t target_u64(struct target_memory *memory, uint64_t address);
uint32_t target_u32(struct target_memory *memory, uint64_t address);
uint16_t target_u16(struct target_memory *memory, uint64_t address);
uint8_t target_u8(struct target_memory *memory, uint64_t address);

// These append to `out`, and fail beyond MAX_TARGET_STRING characters.
bool target_bytes(struct target_memory *memory, uint64_t address, uint64_t size,
		  struct buffer *out);
bool target_c_string(struct target_memory *memory, uint64_t address, struct buffer *out);
// Turns characters of 1 (Latin-1), 2 (UTF-16) or 4 bytes into UTF-8.
bool target_text(struct target_memory *memory, uint64_t address, uint64_t length, unsigned width,
		 struct buffer *out);
