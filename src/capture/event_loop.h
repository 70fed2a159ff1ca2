// Waits for whatever steers a measurement: signals, --control, timers and the target's exit.
#pragma once

#include "capture/control.h"
#include "capture/signals.h"
#include "capture/target/target.h"
#include "capture/target/workload.h"

enum { LOOP_TIMERS = 4, LOOP_FDS = 2 };

// Zero it, and set `signals` and whichever of the others there are. It owns none of them.
struct event_loop {
	struct signals *signals;
	struct control *control;
	struct workload *workload; // The target has exited once either of these two says so.
	struct exit_watch *exit_watch;
	struct notes *notes;
	uint64_t timers_ns[LOOP_TIMERS]; // By monotonic_ns, or 0. Each is cleared when it fires.
	int fds[LOOP_FDS]; // The first `fd_count` are watched too.
	size_t fd_count;

	bool owes_acknowledgement, told_of_exit;
};

struct loop_event {
	enum {
		LOOP_SIGNAL,
		LOOP_ENABLE, // These three come from --control.
		LOOP_DISABLE,
		LOOP_STOP,
		LOOP_TARGET_EXITED, // Comes once, and after any signal that caused it.
		LOOP_TIMER,
		LOOP_READABLE,
	} kind;
	struct caught_signal signal;
	size_t index; // Of the timer or the descriptor.
};

// Blocks. The command before is acknowledged first, as it has taken effect by now.
struct loop_event event_loop_next(struct event_loop *loop);

// Sets a timer to `span_ns` after `start_ns`, or clears it if the span is 0.
void event_loop_set_timer(struct event_loop *loop, size_t timer, uint64_t start_ns,
			  uint64_t span_ns);
