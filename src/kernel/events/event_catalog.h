// Everything that has an event's name on this machine.
#pragma once

#include "kernel/events/pmu.h"
#include "kernel/events/vendor_events.h"
#include "kernel/system/tracefs.h"

// Where names are looked up. A zeroed one is closed.
struct event_catalog {
	pmu_vector pmus;
	vendor_event_vector file_events;
	struct tracefs tracefs; // Opened by whoever needs it first.
};

// `events_file` may be NULL.
struct error *event_catalog_open(struct event_catalog *catalog, const char *events_file);
void event_catalog_close(struct event_catalog *catalog); // Usable as a guard.

enum event_kind {
	KIND_HARDWARE,
	KIND_SOFTWARE,
	KIND_TOOL,
	KIND_CACHE,
	KIND_PMU,
	KIND_VENDOR,
	KIND_TEMPLATE, // Not an event, but a way to write one.
	KIND_TRACEPOINT,
	KIND_COUNT,
};

struct listed_event {
	enum event_kind kind;
	char *name;
	char *alias, *description, *pmu, *encoding; // Each may be NULL.
};
typedef VECTOR(struct listed_event) listed_event_vector;
void listed_events_deinit(listed_event_vector *events); // Usable as a guard.

// Appends the events of one kind. The instances of a PMU are listed once.
struct error *event_catalog_list(struct event_catalog *catalog, enum event_kind kind,
				 listed_event_vector *events);

// Whether the CPU counts this hardware or cache event. The other kinds list only what is there.
bool listed_event_is_available(const struct listed_event *event);
