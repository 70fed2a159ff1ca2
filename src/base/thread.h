// Starting helper threads.
#pragma once

#include <pthread.h>

#include "base/error.h"

// The new thread blocks all signals but faults, so that the main thread gets them. `name` shows in
// profiles, up to 15 characters.
struct error *thread_start(const char *name, void *(*body)(void *), void *context, pthread_t *out);

// How many CPUs this process may run on.
unsigned thread_cpu_count(void);
