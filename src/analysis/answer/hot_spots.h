// Where the CPU time went: the hottest functions, the hottest path, and the processes.
#pragma once

#include "profile/profile.h"

struct hot_spot {
	uint32_t id; // Of a function or a process.
	uint64_t time_ns;
};
typedef VECTOR(struct hot_spot) hot_spot_vector;

struct hot_spots {
	uint64_t total_ns; // On every kind of core.
	uint64_t hooks_ns; // Spent on recording, and no part of any other figure here.
	hot_spot_vector functions; // By their own time, hottest first.
	// From the root, each time into the hottest callee, for as long as one stands out.
	hot_spot_vector path;
	hot_spot_vector processes; // All of them, hottest first.
};

void hot_spots_find(const struct profile *profile, struct hot_spots *out);
void hot_spots_deinit(struct hot_spots *spots); // Usable as a guard.
