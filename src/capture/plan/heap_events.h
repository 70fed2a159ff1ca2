// The two events of --heap, as the kernel is given them.
#pragma once

#include "base/error.h"
#include "capture/plan/plan.h"

// Refuses an event of the user's that has one of their names, by which every reader knows them.
struct error *heap_events_check_name(const struct event *event);

// Chooses the method and appends them, once it is known whether the plan uses the tracer.
void heap_events_plan(struct capture_plan *plan);
