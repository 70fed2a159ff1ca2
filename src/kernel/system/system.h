// The running machine: its CPUs, its cgroups, and where its file systems are.
#pragma once

#include "base/containers/vector.h"
#include "base/error.h"

// "/sys", or $DWELL_SYSFS. Like every such setting, that is ignored in a program that gained
// privileges from its file.
const char *sysfs_root(void);

// Where a file system of this type is mounted, with this option unless that is NULL; or NULL. The
// caller frees it.
char *mount_find(const char *type, const char *option);

// Appends their numbers, sorted.
struct error *cpus_online(u32_vector *cpus);
// Fails, naming it, if one of them is not online.
struct error *cpus_check_online(const u32_vector *cpus);

// Where a CPU sits. What the kernel does not say is 0.
struct cpu_place {
	int node, socket, die, core;
};
struct cpu_place cpu_locate(uint32_t cpu);

// Opens a cgroup's folder for event_place.cgroup_fd. `name` counts from the root of the hierarchy
// that has the perf_event controller, or is a whole path inside it.
struct error *cgroup_open(const char *name, int *fd);
