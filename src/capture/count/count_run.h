// One run of `stat`: starts the command, switches the counters, and reads them at each interval and
// at the end.
#pragma once

#include "capture/count/counters.h"

struct count_run_settings {
	struct counter_settings counters;
	char *const
		*command; // Ends in NULL. Or NULL, to count until a signal or the target's exit.
	bool stdout_to_stderr;
	const char *control; // As control_open takes it, or NULL.
	bool start_disabled; // Until a control command.
	uint64_t delay_ns, interval_ns, timeout_ns; // 0 for none.
	uint64_t interval_count; // 0 for any number.
};

struct count_outcome {
	int status; // As a shell would give it.
	bool interrupted; // The user asked to stop.
};

struct error *count_run(const struct count_run_settings *settings, struct count_sink *sink,
			struct notes *notes, struct count_outcome *outcome);
