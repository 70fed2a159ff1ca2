// How many of the target's threads are on a CPU, followed through a recording's switch records.
#pragma once

#include "model/sample.h"

// A zeroed one has none.
struct running_threads {
	struct id_map tids;
};

bool recording_has_switches(const struct recording *recording);

void running_threads_follow(struct running_threads *running, const struct sideband_event *sideband);
// The number at the time of a sample, with its own thread. It is 0 for a wait, and if the recording
// has no switches.
uint32_t running_threads_at(struct running_threads *running, const struct recording *recording,
			    const struct sample *sample);
void running_threads_deinit(struct running_threads *running);

// The wall-clock time that a period stands for, in the period's unit. 0 if `parallelism` is.
static inline uint64_t latency_of(uint64_t period, uint64_t parallelism)
{
	return parallelism ? period / parallelism : 0;
}
