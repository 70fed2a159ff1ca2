// Brings events that were opened faster than asked down to the asked rate. The samples that are
// kept carry the weight of those that are not, so totals and expected shares stay as they were.
#pragma once

#include "capture/stages/item.h"

struct thinning {
	uint32_t keep_one_in; // For a clock, whose samples weigh alike; or 0.
	uint64_t slot_ns; // For a counted event: each CPU keeps one sample in this time; or 0.
};

struct thinner;

// `by_event` has `event_count` rows, and is copied. Later events are left alone.
struct thinner *thinner_create(const struct thinning *by_event, size_t event_count, uint64_t seed);
void thinner_destroy(struct thinner *thinner); // Accepts NULL.

// Takes items in time order. Returns true if this one, perhaps with a new period, is to go on at
// once. Otherwise it was dropped, or comes out of thinner_take later.
bool thinner_put(struct thinner *thinner, struct item *item);
// Call it until it returns false before each thinner_put.
bool thinner_take(struct thinner *thinner, struct item *out);
