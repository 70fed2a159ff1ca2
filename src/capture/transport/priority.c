#include "capture/transport/priority.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/units.h"

enum { HIGHEST_NICE = -20, SHORTEST_SLICE_NS = 100000 };

// The kernel's struct sched_attr, whose header clashes with libc's.
struct scheduling {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime_ns, deadline_ns, period_ns;
};

void priority_make_urgent(void)
{
	if (sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &(struct sched_param){ 1 }) ==
	    0)
		return;
	// Anyone may ask for a short time slice, and is then picked sooner after waking.
	struct scheduling wish = { .size = sizeof wish,
				   .policy = SCHED_OTHER,
				   .nice = getpriority(PRIO_PROCESS, 0),
				   .runtime_ns = SHORTEST_SLICE_NS };
	syscall(SYS_sched_setattr, 0, &wish, 0);
}

int priority_raise(void)
{
	int earlier = getpriority(PRIO_PROCESS, 0);
	setpriority(PRIO_PROCESS, 0, HIGHEST_NICE);
	return earlier;
}

void priority_restore(int nice)
{
	setpriority(PRIO_PROCESS, 0, nice);
}
