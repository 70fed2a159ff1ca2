// Keeping the recorder ahead of a target that has far more busy threads than the machine has CPUs.
// All of it goes as far as the user is allowed, and never fails.
//
// The highest priority is only for as long as it is needed. The load balancer weighs a thread by
// its priority, so that 2% of a CPU at nice -20 pass for two busy threads. It then keeps a server's
// threads off that CPU, which costs more than all the rest of recording. The rest of the
// time the recorder has a long time slice, so that the server's threads preempt it as they wake.
#pragma once

#include <stdatomic.h>

#include "base/memory.h"

// For the calling thread, which does little, but must do it at once.
void priority_make_urgent(void);

// The nice value of all the recorder's threads.
struct priority {
	int given_nice;
	atomic_bool follows_lag;
	uint64_t raised_until_ns; // 0 while it is low.
	uint64_t hold_ns;
};

void priority_init(struct priority *priority); // It starts high, to attach without delay.
void priority_settle(struct priority *priority); // Once the recording runs.
// One thread calls this regularly, with how long records have been waiting for the pipeline.
void priority_follow_lag(struct priority *priority, uint64_t now_ns, uint64_t lag_ns);
void priority_restore(const struct priority *priority); // Once that thread has ended.
