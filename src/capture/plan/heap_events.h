// The two events of --heap, as the kernel is given them.
#pragma once

#include "capture/plan/plan.h"

// Chooses the method and appends them, once it is known whether the plan uses the tracer.
void heap_events_plan(struct capture_plan *plan);
