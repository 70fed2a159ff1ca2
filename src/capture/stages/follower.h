// The stage that knows which processes are the target. It keeps the side records of all others out
// of the recording, and makes sure that each sampled process has been described.
#pragma once

#include "capture/plan/plan.h"
#include "capture/stages/stage.h"
#include "capture/target/target_pauser.h"

struct follower_settings {
	const struct capture_plan *plan;
	const struct recording *recording;
	struct target_pauser *pauser; // Or NULL. It is told of each process of the target.
	struct notes *notes;
};

// Describes the plan's command, or else the processes in `pids`, to `next`.
struct stage *follower_create(const struct follower_settings *settings, const u32_vector *pids,
			      struct stage *next);
