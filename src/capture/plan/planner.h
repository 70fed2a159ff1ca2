// A plan is a pure function of what was asked and what the host offers: making one opens nothing
// and changes nothing.
#pragma once

#include "capture/plan/plan.h"

// Fills in the plan, in place of any earlier one. `notes` hears of its limits, or is NULL.
struct error *plan_make(struct capture_plan *plan, const event_vector *events, struct notes *notes);
void plan_deinit(struct capture_plan *plan); // Usable as a guard.
