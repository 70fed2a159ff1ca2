// The signals that steer a measurement, taken from a descriptor so that none needs a handler.
#pragma once

#include <signal.h>

#include "base/error.h"

struct signals {
	int fd; // Readable while signals_next has something.
	sigset_t earlier_mask;
	bool active;
};

struct caught_signal {
	int number;
	bool from_terminal; // Then the command has got it too.
};

// Catches SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR2 and SIGCHLD; SIGHUP not under nohup. A closed
// pipe or a file size limit then fails the write and no longer ends the process. Call it on the
// main thread.
struct error *signals_init(struct signals *signals);
void signals_deinit(struct signals *signals); // Accepts a zeroed one; usable as a guard.
bool signals_next(struct signals *signals, struct caught_signal *out); // Never blocks.

// Ends the process as the signal would have.
void signals_take_default_action(int number);

static inline bool signal_asks_to_stop(int number)
{
	return number == SIGINT || number == SIGQUIT || number == SIGTERM || number == SIGHUP;
}
