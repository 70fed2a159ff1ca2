// Where the CPU time went: the hottest functions, the hottest path, and the processes.
#pragma once

#include "profile/profile.h"

struct hot_spot {
	uint32_t id; // Of a function or a process.
	uint64_t period; // Of the running event.
};
typedef VECTOR(struct hot_spot) hot_spot_vector;

struct hot_spots {
	const struct profile_event *running; // NULL if nothing ran.
	hot_spot_vector functions; // By their own time, hottest first.
	// From the root, each time into the hottest callee, for as long as one stands out.
	hot_spot_vector path;
	hot_spot_vector processes; // All of them, hottest first.
};

void hot_spots_find(const struct profile *profile, struct hot_spots *out);
void hot_spots_deinit(struct hot_spots *spots); // Usable as a guard.
