// What is measured, as the user named it: processes, threads, CPUs or cgroups.
#pragma once

#include "base/containers/vector.h"
#include "base/notes.h"

// With nothing set, the target is the command that dwell starts.
struct target {
	u32_vector pids, tids; // -p, -t
	// Settling then adds the descendants of `pids` behind them. The target ends without those.
	bool with_descendants;
	size_t descendant_count;
	const char *user; // -u. Settling adds that user's processes to `pids`.
	u32_vector cpus; // -C; empty for all.
	string_vector cgroups; // -G
	bool all_cpus; // -a
};

static inline bool target_has_tasks(const struct target *target)
{
	return target->pids.count || target->tids.count || target->user;
}

// Whether it is whatever runs on some CPUs, or the part of that in some cgroups.
static inline bool target_is_cpu_wide(const struct target *target)
{
	return !target_has_tasks(target) &&
	       (target->all_cpus || target->cpus.count || target->cgroups.count);
}

// Otherwise a command only says how long to measure something else.
static inline bool target_is_command(const struct target *target)
{
	return !target_has_tasks(target) && !target_is_cpu_wide(target);
}

// Applies perf's rules: tasks win over -a, with a note, and with neither a target nor a command it
// is the whole machine. A thread's id given as a pid stands for its process. Fails if a task does
// not exist.
struct error *target_settle(struct target *target, bool has_command, struct notes *notes);

struct thread_id {
	int32_t pid, tid;
};
typedef VECTOR(struct thread_id) thread_vector;

// These append what is there at this moment.
void target_list_threads(const struct target *target, thread_vector *threads); // Of -p and -t.
void process_list_threads(int32_t pid, thread_vector *threads);
void machine_list_processes(u32_vector *pids);
void cgroup_list_processes(int folder_fd, u32_vector *pids); // Those below it too.

// Notices that the tasks of a target have all exited.
struct exit_watch;
struct exit_watch *exit_watch_create(const struct target *target);
void exit_watch_destroy(struct exit_watch *watch); // Accepts NULL.
DEFINE_RELEASE(exit_watch)

// Never true for a target without tasks. Ask when exit_watch_fd is readable, and every
// EXIT_WATCH_INTERVAL_MS as well: not every kernel can signal the exit of a thread.
bool exit_watch_all_exited(struct exit_watch *watch);
int exit_watch_fd(const struct exit_watch *watch); // May be -1, which poll ignores.
enum { EXIT_WATCH_INTERVAL_MS = 100 };
