// Makes one of resctrl's files behave like a counter of the kernel's: it starts at zero, can be
// switched, and does not run while the hardware has no figure.
#pragma once

#include "format/stat/count_table.h"
#include "kernel/system/resctrl.h"

struct resctrl_counter;

// `counter` has a cell for each CPU that is counted, or a single one for tasks. It is left with one
// for each cache among those CPUs, or the single one. All three must outlive the result.
struct resctrl_counter *resctrl_counter_create(const struct resctrl_monitor *monitor,
					       const struct count_table *table,
					       struct counter *counter);
void resctrl_counter_destroy(struct resctrl_counter *counter); // Accepts NULL.

void resctrl_counter_enable(struct resctrl_counter *counter, bool enable);
void resctrl_counter_read(struct resctrl_counter *counter); // Into the cells.
