// The threads and processes of a machine, as forks, execs and exits leave them.
#pragma once

#include "model/address_space.h"

struct process {
	int32_t pid, parent_pid;
	uint32_t serial;
	size_t threads; // That point here, alive or not.
	struct thread *living; // The first of a list, or NULL.
	struct address_space *space; // NULL until something is mapped.
	bool in_exec; // It has not been seen in user space since its exec.
	struct buffer arguments; // Each ends in NUL. Empty if not known.
};

struct thread {
	int32_t tid;
	struct process *process;
	char comm[COMM_SIZE];
	bool named;
	uint64_t death; // Its number among all exits; 0 while it lives.
	uint64_t exit_ns; // 0 without an exit record.
	struct thread *previous, *next; // Among the living of its process.
};

// Samples follow a thread's exit record by a little, and so do the waits that it ended. The dead
// are therefore forgotten only after this many others have died, which keeps memory flat.
enum { REMEMBERED_DEAD = 8192 };

// A zeroed one is empty.
struct threads {
	struct id_map by_tid, processes;
	uint32_t last_serial;
	uint64_t deaths, deaths_unmapped;
	int32_t dead[REMEMBERED_DEAD]; // Their tids, by death number.
};

void threads_deinit(struct threads *threads);

// The thread, made up if no record has told of it. A pid of -1 is unknown.
struct thread *threads_get(struct threads *threads, int32_t pid, int32_t tid);

// Each returns the thread that the record is about.
struct thread *threads_fork(struct threads *threads, const struct task_record *fork);
struct thread *threads_rename(struct threads *threads, const struct comm_record *comm);
struct thread *threads_exit(struct threads *threads, const struct task_record *exit);

// Drops the address spaces of the processes that had exited by a time.
void threads_unmap_exited(struct threads *threads, uint64_t time_ns);

static inline struct task thread_task(const struct thread *thread)
{
	struct task task = { thread->process->pid, thread->tid, thread->process->serial };
	memcpy(task.comm, thread->comm, sizeof task.comm);
	return task;
}
