// Finds what one phrase of the event language means on this machine.
#pragma once

#include "kernel/events/event_catalog.h"
#include "kernel/events/event_syntax.h"

// Appends its events: several for a glob, for a PMU with instances, and on a hybrid machine.
struct error *event_resolve(struct event_catalog *catalog, const struct event_phrase *phrase,
			    event_vector *out);
