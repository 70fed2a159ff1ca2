// Turns settings into the attributes of events.
#pragma once

#include "capture/plan/plan.h"

// Sets what the event samples and how often, as the user asked, and `stacks` and `rate_hz`.
struct error *attributes_apply(struct planned_event *planned, const struct capture_plan *plan,
			       const struct event *leader, struct notes *notes);

// Once the route and the rings are known: sets the size of the kernel's stack copy, the rate at
// which the event is really opened, and the thinning that makes up for it.
void attributes_tune(struct planned_event *planned, const struct capture_plan *plan,
		     struct notes *notes);

// Makes `attr` stamp its records as `model` does, so that they can pass for that event's.
void attributes_copy_stamp(struct perf_event_attr *attr, const struct perf_event_attr *model);
// Asks for mappings, names and forks, and whatever else the settings want told beside samples.
void attributes_ask_side_records(struct perf_event_attr *attr, const struct capture_plan *plan);
