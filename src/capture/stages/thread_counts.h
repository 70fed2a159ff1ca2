// The stage that completes the READ records of -s. The kernel writes one when an inheriting thread
// exits; those of the threads that the events were opened on are made here, at the end.
#pragma once

#include "capture/stages/stage.h"
#include "capture/transport/event_set.h"

struct stage *thread_counts_create(const struct event_set *events,
				   const struct recording *recording, struct stage *next);
