// Knows which processes are the target. It keeps the side records of all others out of the
// recording, and makes sure that each sampled process has been described.
#pragma once

#include "capture/plan/plan.h"
#include "capture/stages/item.h"
#include "capture/stages/outbox.h"
#include "capture/target/target_pauser.h"

struct follower;

// Describes the processes that are the target now. `pauser` may be NULL; it is told of them, and of
// those that follow.
struct follower *follower_create(const struct plan *plan, struct outbox *outbox,
				 struct target_pauser *pauser);
void follower_destroy(struct follower *follower); // Accepts NULL.

// Takes items in time order, and says whether this one belongs in the recording. What it has put in
// the outbox meanwhile goes first.
bool follower_admit(struct follower *follower, const struct item *item);

// After side records were lost: each process is read from /proc again when it is next sampled.
void follower_doubt_all(struct follower *follower);
