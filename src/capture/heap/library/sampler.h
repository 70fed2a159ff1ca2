// Decides which blocks are sampled, and reports them.
//
// Each thread counts the bytes that it asks for down from a random number, and the block that
// reaches zero is drawn. The numbers are exponential, so every byte has the same chance whatever
// came before it, and no rhythm of the program can fall in step.
#pragma once

#include <stddef.h>

#include "capture/heap/abi.h"
#include "capture/heap/library/address_set.h"

#pragma GCC visibility push(hidden)

#define THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local
#define LIKELY(condition) __builtin_expect(!!(condition), 1)

// Every block that is counted changes it. A new thread has 0, and so takes the slow path first.
extern THREAD_LOCAL uint64_t sampler_countdown;

// Counts a block and returns true, unless it is one for sampler_take.
static inline bool sampler_passes_over(size_t size)
{
	if (!LIKELY(size < sampler_countdown))
		return false;
	sampler_countdown -= size;
	return true;
}

// None of these changes errno.
bool sampler_start(void); // Reads the settings, once. False while there is no environment yet.
// `block` is NULL if the allocation failed.
void sampler_take(enum heap_report_kind kind, const void *block, size_t size, const void *caller);
// Call these before the memory is given back, as another thread may get it at once.
void sampler_free(const void *block);
void sampler_unmap(const void *start, size_t size);

#pragma GCC visibility pop
