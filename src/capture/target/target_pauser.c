#include "capture/target/target_pauser.h"

#include <errno.h>
#include <semaphore.h>
#include <sys/ptrace.h>

#include "base/containers/id_map.h"
#include "base/thread.h"
#include "capture/target/procfs.h"
#include "capture/target/target.h"
#include "capture/transport/clock.h"
#include "capture/transport/priority.h"

enum { FIRST_RECHECK_MS = 2, LONGEST_RECHECK_MS = 256 };

struct target_pauser {
	struct notes *notes;
	uint64_t created_ticks;
	pthread_mutex_t lock;
	struct id_map processes; // For each pid, a time in ticks by which it had started.
	bool holding;
	pthread_t thread;
	sem_t release;
};

// On the scale of a task's start time.
static uint64_t ticks_before_now(uint64_t age_ns)
{
	return (clock_ns(CLOCK_BOOTTIME) - age_ns) / (NS_PER_S / sysconf(_SC_CLK_TCK));
}

struct target_pauser *target_pauser_create(struct notes *notes)
{
	struct target_pauser *pauser = NEW(struct target_pauser);
	*pauser = (struct target_pauser){ notes, ticks_before_now(0), PTHREAD_MUTEX_INITIALIZER };
	sem_init(&pauser->release, 0, 0);
	return pauser;
}

void target_pauser_destroy(struct target_pauser *pauser)
{
	if (!pauser)
		return;
	target_pauser_resume(pauser);
	id_map_deinit(&pauser->processes);
	sem_destroy(&pauser->release);
	free(pauser);
}

struct trial {
	int32_t tid;
	int errnum;
};

static void *try_to_seize(void *context)
{
	struct trial *trial = context;
	trial->errnum = ptrace(PTRACE_SEIZE, trial->tid, 0, 0) == 0 ? 0 : errno;
	return NULL;
}

struct error *target_pauser_check(int32_t pid)
{
	SCOPED(vector_release) thread_vector threads = { 0 };
	process_list_threads(pid, &threads);
	struct trial trial = { 0 };
	vector_for_each(thread, &threads) {
		int64_t tracer = procfs_read_status(thread->tid, "TracerPid");
		if (tracer > 0)
			return error_hint(
				error_create(
					0,
					"--lossless cannot hold process %d, as it is under a debugger (pid %d)",
					pid, (int)tracer),
				"detach the debugger, or leave out --lossless");
		trial.tid = thread->tid; // The first may have exited.
	}
	pthread_t thread;
	struct error *err = thread_start("dwell-pauser", try_to_seize, &trial, &thread);
	if (err)
		return err;
	pthread_join(thread, NULL);
	if (!trial.errnum || trial.errnum == ESRCH)
		return NULL;
	return error_hint(error_create(trial.errnum, "--lossless cannot hold process %d", pid),
			  "it needs the right to ptrace it: run as root, or leave out --lossless");
}

void target_pauser_add_process(struct target_pauser *pauser, int32_t pid, uint64_t age_ns)
{
	pthread_mutex_lock(&pauser->lock);
	id_map_put(&pauser->processes, pid)->number = ticks_before_now(age_ns) + 1;
	pthread_mutex_unlock(&pauser->lock);
}

void target_pauser_remove_process(struct target_pauser *pauser, int32_t pid)
{
	pthread_mutex_lock(&pauser->lock);
	id_map_remove(&pauser->processes, pid);
	pthread_mutex_unlock(&pauser->lock);
}

// One hold's view of the target.
struct hold {
	struct target_pauser *pauser;
	struct id_map processes, threads; // Sets: what has been stopped, or tried.
};

static void stop_threads(struct hold *hold, int32_t pid)
{
	SCOPED(vector_release) thread_vector threads = { 0 };
	id_map_put(&hold->processes, pid);
	process_list_threads(pid, &threads);
	vector_for_each(thread, &threads) {
		if (id_map_put(&hold->threads, thread->tid)->number++)
			continue;
		if (ptrace(PTRACE_SEIZE, thread->tid, 0, 0) == 0) {
			ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
			continue;
		}
		// The thread of the hold before may not quite have finished letting go.
		int64_t tracer = procfs_read_status(thread->tid, "TracerPid");
		int64_t owner = tracer > 0 ? procfs_read_status((int32_t)tracer, "Tgid") : -1;
		id_map_remove(&hold->threads, thread->tid);
		if (owner > 0 && owner != getpid())
			notes_add(
				hold->pauser->notes,
				"process %d is under a debugger and cannot be held, so samples may be lost",
				pid);
	}
}

static void stop_known(struct hold *hold)
{
	struct target_pauser *pauser = hold->pauser;
	SCOPED(vector_release) VECTOR(struct id_entry) known = { 0 };
	pthread_mutex_lock(&pauser->lock);
	id_map_for_each(entry, &pauser->processes)
		vector_push(&known, *entry);
	pthread_mutex_unlock(&pauser->lock);
	vector_for_each(entry, &known) {
		int32_t pid = (int32_t)entry->key;
		struct task_stat stat;
		if (pid != getpid() && procfs_read_stat(pid, pid, &stat) &&
		    stat.start_ticks <= entry->number)
			stop_threads(hold, pid);
	}
}

// While the pipeline is stuck, nobody reads the records that announce new processes.
static void stop_newcomers(struct hold *hold)
{
	SCOPED(vector_release) u32_vector pids = { 0 };
	machine_list_processes(&pids);
	vector_for_each(each, &pids) {
		int32_t pid = (int32_t)*each;
		struct task_stat stat;
		if (pid != getpid() && procfs_read_stat(pid, pid, &stat) &&
		    stat.start_ticks > hold->pauser->created_ticks &&
		    id_map_find(&hold->processes, stat.parent_pid))
			stop_threads(hold, pid);
	}
}

static bool await_release(struct target_pauser *pauser, uint64_t milliseconds)
{
	uint64_t until_ns = monotonic_ns() + milliseconds * NS_PER_MS;
	struct timespec until = { (time_t)(until_ns / NS_PER_S), (long)(until_ns % NS_PER_S) };
	return sem_clockwait(&pauser->release, CLOCK_MONOTONIC, &until) == 0;
}

// The stops are never waited for: that would take from the target a signal that it stopped to get.
static void *hold_target(void *context)
{
	struct hold hold = { .pauser = context };
	priority_make_urgent();
	stop_known(&hold);
	for (uint64_t pause_ms = FIRST_RECHECK_MS; !await_release(hold.pauser, pause_ms);
	     pause_ms = MIN(2 * pause_ms, (uint64_t)LONGEST_RECHECK_MS)) {
		stop_known(&hold);
		stop_newcomers(&hold);
	}
	id_map_deinit(&hold.processes);
	id_map_deinit(&hold.threads);
	return NULL;
}

void target_pauser_pause(struct target_pauser *pauser)
{
	if (pauser->holding)
		return;
	struct error *err = thread_start("dwell-pauser", hold_target, pauser, &pauser->thread);
	pauser->holding = !err;
	notes_add_error(pauser->notes, error_wrap(err, "holding the target"));
}

void target_pauser_resume(struct target_pauser *pauser)
{
	if (!pauser->holding)
		return;
	sem_post(&pauser->release);
	pthread_join(pauser->thread, NULL);
	pauser->holding = false;
}
