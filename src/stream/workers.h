// Runs jobs on several threads, and hands them back in the order in which they were given.
#pragma once

#include "base/memory.h"

struct workers;

// `worker` is 0 for the calling thread and up to `threads` for the others, so that each can have
// state of its own.
typedef void job_fn(void *context, unsigned worker, void *job);

// Threads start only as jobs pile up, and all still works if none can be started.
struct workers *workers_create(unsigned threads, job_fn *run, void *context);
void workers_destroy(struct workers *workers); // Every job must have been collected.

// These belong to one thread.
size_t workers_pending(const struct workers *workers); // Given, and not yet collected.
bool workers_full(const struct workers *workers); // Collect before giving more.
// Without `wake`, no thread is disturbed: for a job that the caller is about to collect anyway.
void workers_give(struct workers *workers, void *job, bool wake);
// The oldest job, once it is done. The caller runs jobs itself rather than wait.
void *workers_collect(struct workers *workers);
