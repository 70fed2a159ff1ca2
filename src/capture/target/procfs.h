// What /proc says of one task. Tasks come and go, so absence is routine and no error.
#pragma once

#include "base/buffer.h"
#include "format/wait.h"

struct task_stat {
	char comm[COMM_SIZE];
	char state; // 'R', 'S', 'Z' and so on.
	int32_t parent_pid;
	uint32_t thread_count;
	uint64_t cpu_ns, children_cpu_ns; // In steps of a clock tick; of reaped children only.
	uint64_t start_ticks; // Tells apart tasks that had the same id.
};

bool procfs_read_stat(int32_t pid, int32_t tid, struct task_stat *out);

static inline bool task_stat_has_exited(const struct task_stat *stat)
{
	return stat->state == 'Z' || stat->state == 'X';
}

// A number from the task's status file, such as "Tgid" or "TracerPid"; -1 if it is not there.
int64_t procfs_read_status(int32_t tid, const char *key);

// The id that a thread has in its own pid namespace; -1 if the process has no such thread.
int32_t procfs_read_inner_id(int32_t pid, int32_t tid);

// Replaces the contents of `out` with the file /proc/PID/task/TID/NAME.
bool procfs_read(int32_t pid, int32_t tid, const char *name, struct buffer *out);
