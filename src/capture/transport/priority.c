#include "capture/transport/priority.h"

#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/units.h"
#include "capture/target/target.h"

enum { HIGHEST_NICE = -20, DEFAULT_SLICE = 0, SHORTEST_SLICE_NS = 100000, LONG_SLICE_NS = 5000000 };

// Each time that the pipeline falls behind, it keeps the highest priority for twice as long.
enum { LONGEST_LAG_MS = 20, FIRST_HOLD_MS = 100, LONGEST_HOLD_MS = 60 * 1000 };

// The kernel's struct sched_attr, whose header clashes with libc's.
struct scheduling {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime_ns, deadline_ns, period_ns;
};

// For the calling thread, and those that it starts. A thread that wakes preempts one with a longer
// time slice. Kernels before 6.12 ignore the wish.
static void ask_for_slice(uint64_t slice_ns)
{
	struct scheduling wish = { .size = sizeof wish,
				   .policy = SCHED_OTHER,
				   .nice = getpriority(PRIO_PROCESS, 0),
				   .runtime_ns = slice_ns };
	if (sched_getscheduler(0) == SCHED_OTHER)
		syscall(SYS_sched_setattr, 0, &wish, 0);
}

void priority_make_urgent(void)
{
	if (sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &(struct sched_param){ 1 }))
		ask_for_slice(SHORTEST_SLICE_NS);
}

static void set_nice(int nice)
{
	SCOPED(vector_release) thread_vector threads = { 0 };
	process_list_threads(getpid(), &threads);
	setpriority(PRIO_PROCESS, getpid(), nice);
	// /proc may be that of another pid namespace, where these ids are other programs'.
	vector_for_each(thread, &threads)
		if (tgkill(getpid(), thread->tid, 0) == 0)
			setpriority(PRIO_PROCESS, thread->tid, nice);
}

void priority_init(struct priority *priority)
{
	*priority = (struct priority){ .given_nice = getpriority(PRIO_PROCESS, 0),
				       .hold_ns = FIRST_HOLD_MS * NS_PER_MS / 2 };
	set_nice(HIGHEST_NICE);
}

static void lower(struct priority *priority)
{
	priority->raised_until_ns = 0;
	set_nice(priority->given_nice);
}

void priority_settle(struct priority *priority)
{
	// Only a recorder that can catch up by its priority can afford to give way.
	if (getpriority(PRIO_PROCESS, 0) == HIGHEST_NICE)
		ask_for_slice(LONG_SLICE_NS);
	lower(priority);
	priority->follows_lag = true;
}

void priority_follow_lag(struct priority *priority, uint64_t now_ns, uint64_t lag_ns)
{
	if (!priority->follows_lag)
		return;
	if (lag_ns > LONGEST_LAG_MS * NS_PER_MS) {
		if (!priority->raised_until_ns) {
			priority->hold_ns = MIN(2 * priority->hold_ns, LONGEST_HOLD_MS * NS_PER_MS);
			set_nice(HIGHEST_NICE);
		}
		priority->raised_until_ns = now_ns + priority->hold_ns;
	} else if (priority->raised_until_ns && now_ns > priority->raised_until_ns) {
		lower(priority);
	}
}

void priority_restore(const struct priority *priority)
{
	ask_for_slice(DEFAULT_SLICE);
	set_nice(priority->given_nice);
}
