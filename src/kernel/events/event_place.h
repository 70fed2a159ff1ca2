// Where an event counts, and the bare system call that opens it there.
#pragma once

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

// Start from EVENT_ANYWHERE.
struct event_place {
	int tid; // 0 for the caller; -1 for every task, which needs a CPU.
	int cpu; // Or -1.
	int group_fd; // The leader's descriptor in the same place, or -1.
	int cgroup_fd; // Or -1. It needs a CPU, and no tid.
};
#define EVENT_ANYWHERE ((struct event_place){ -1, -1, -1, -1 })

// A close-on-exec descriptor, or -1 and errno. The attr is a copy because the kernel writes to it
// when it refuses the size.
static inline int event_open_attr(struct perf_event_attr attr, struct event_place place)
{
	return (int)syscall(
		SYS_perf_event_open, &attr, place.cgroup_fd >= 0 ? place.cgroup_fd : place.tid,
		place.cpu, place.group_fd,
		PERF_FLAG_FD_CLOEXEC | (place.cgroup_fd >= 0 ? PERF_FLAG_PID_CGROUP : 0));
}
