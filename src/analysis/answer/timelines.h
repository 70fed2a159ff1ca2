// A profile's moments, sorted out by thread. A thread keeps its timeline when it is renamed.
#pragma once

#include "profile/profile.h"

struct timeline {
	uint32_t thread; // The first profile_thread on it.
	const uint32_t *moments; // Positions in the profile's, in time order.
	size_t count;
	uint64_t running_ns, waiting_ns;
	uint64_t unfinished_ns; // The part of `waiting_ns` that had not ended.
};

struct timelines {
	const struct profile *profile;
	const struct profile_event *running; // Or NULL.
	VECTOR(struct timeline) all; // The first is empty, and stands for "none".
	// Timelines by profile id; a process has its main thread's.
	uint32_t *of_thread, *of_process;
	uint32_t *moments;
};

// The profile must have been read with its timeline.
void timelines_init(struct timelines *timelines, const struct profile *profile);
void timelines_deinit(struct timelines *timelines); // Usable as a guard.

// The time that a period of this entry stands for: 0 if its event is neither running nor waiting.
uint64_t timelines_weigh(const struct timelines *timelines, const struct profile_entry *entry,
			 uint64_t period);
// How many of a timeline's moments are before `time_ns`.
size_t timelines_count_before(const struct timelines *timelines, const struct timeline *timeline,
			      uint64_t time_ns);
