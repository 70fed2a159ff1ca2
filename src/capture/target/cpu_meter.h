// The target's CPU time by its processes' own clocks. Those count every thread, also one that
// events and BPF cannot follow, but only such children as a command has reaped. So it is a lower
// bound.
#pragma once

#include "capture/target/target.h"
#include "capture/target/workload.h"

struct metered_process {
	int32_t pid; // 0 once it is gone, as its id may be reused.
	uint64_t cpu_ns;
};

// A zeroed one reads 0.
struct cpu_meter {
	struct workload *command; // Or NULL.
	VECTOR(struct metered_process) processes;
	uint64_t total_ns;
};

// Starts to count for `command`, or if that is NULL for `pids`.
void cpu_meter_init(struct cpu_meter *meter, struct workload *command, const u32_vector *pids);
void cpu_meter_deinit(struct cpu_meter *meter);
uint64_t cpu_meter_read(struct cpu_meter *meter);
