// Cache occupancy and memory bandwidth, from the resctrl file system at /sys/fs/resctrl or
// $DWELL_RESCTRL. It took over from the intel_cqm PMU in Linux 4.14.
#pragma once

#include "base/containers/vector.h"
#include "base/error.h"

#define RESCTRL_PMU "intel_cqm"

enum resctrl_metric {
	RESCTRL_OCCUPANCY,
	RESCTRL_LOCAL_BYTES,
	RESCTRL_TOTAL_BYTES,
	RESCTRL_METRICS
};

struct resctrl_event {
	const char *name; // As an alias of intel_cqm.
	const char *file;
	const char *unit;
	double scale;
	const char *description;
};
extern const struct resctrl_event resctrl_events[RESCTRL_METRICS];

// Fails, with the remedy, unless this machine monitors the metric.
struct error *resctrl_check(enum resctrl_metric metric);

// Removes the groups that a killed dwell left behind, and sends their tasks back.
void resctrl_remove_abandoned_groups(void);

// Watches the whole machine, or some threads and those that they start.
struct resctrl_monitor;

// `tids` is NULL for the machine.
struct error *resctrl_monitor_create(const u32_vector *tids, struct resctrl_monitor **out);
// Puts the threads back in the monitoring groups they came from, and removes its own.
void resctrl_monitor_destroy(struct resctrl_monitor *monitor);
DEFINE_RELEASE(resctrl_monitor)

// The ids of the L3 caches. As a rule, one is a socket.
const u32_vector *resctrl_monitor_caches(const struct resctrl_monitor *monitor);
// False while the hardware has no figure.
bool resctrl_monitor_read(const struct resctrl_monitor *monitor, enum resctrl_metric metric,
			  uint32_t cache, uint64_t *bytes);
