#include "capture/count/count_run.h"

#include <poll.h>

#include "base/units.h"
#include "capture/control.h"
#include "capture/signals.h"
#include "capture/target/workload.h"

#define NEVER UINT64_MAX
#define GRACE_NS NS_PER_S // For a command that was asked to stop.

struct run {
	const struct count_run_settings *settings;
	struct count_sink *sink;
	struct notes *notes;
	struct workload *workload; // Or NULL.
	struct signals signals;
	struct counters *counters;
	struct exit_watch *watch; // NULL if there is a command, whose end is then the end.
	struct control control;
	struct rlimit descriptor_limit;

	uint64_t start_ns;
	uint64_t enable_at_ns, interval_at_ns, timeout_at_ns, give_up_at_ns; // Or NEVER.
	uint64_t intervals;
	const struct count_table *table; // As last read.
	int stop_signal; // Or 0.
	bool stopped_command;
};

// Signals stay caught until the counters, and with them any resctrl group, are gone.
static void run_deinit(struct run *run)
{
	counters_destroy(run->counters);
	control_close(&run->control);
	exit_watch_destroy(run->watch);
	workload_destroy(run->workload);
	signals_deinit(&run->signals);
	setrlimit(RLIMIT_NOFILE, &run->descriptor_limit); // The next run's command inherits it.
}

static struct error *prepare(struct run *run)
{
	const struct count_run_settings *settings = run->settings;
	struct workload_settings command = { .words = settings->command,
					     .stdout_to_stderr = settings->stdout_to_stderr };
	struct error *err = settings->command ? workload_create(&command, &run->workload) : NULL;
	if (!err)
		err = signals_init(&run->signals);
	if (!err && settings->control)
		err = control_open(&run->control, settings->control);
	if (err)
		return err;
	if (!run->workload)
		run->watch = exit_watch_create(settings->counters.target);
	return counters_open(&settings->counters, run->workload ? workload_pid(run->workload) : 0,
			     !settings->start_disabled && !settings->delay_ns, run->notes,
			     &run->counters);
}

static uint64_t after(uint64_t start_ns, uint64_t span_ns)
{
	return span_ns ? start_ns + MIN(span_ns, NEVER - start_ns) : NEVER;
}

static void start_clock(struct run *run)
{
	run->start_ns = monotonic_ns();
	run->interval_at_ns = after(run->start_ns, run->settings->interval_ns);
	run->timeout_at_ns = after(run->start_ns, run->settings->timeout_ns);
}

static bool has_all_intervals(const struct run *run)
{
	return run->settings->interval_count && run->intervals >= run->settings->interval_count;
}

static struct error *end_interval(struct run *run, uint64_t now_ns)
{
	struct count_round round = { .time_ns = now_ns - run->start_ns };
	run->table = counters_read(run->counters, &round);
	run->intervals++;
	// Keeps to the grid, and skips what a stall has missed.
	uint64_t interval_ns = run->settings->interval_ns;
	run->interval_at_ns = has_all_intervals(run) ?
				      NEVER :
				      after(now_ns - round.time_ns % interval_ns, interval_ns);
	return run->sink->round(run->sink, run->table, &round);
}

static void ask_to_stop(struct run *run, int signal)
{
	if (run->workload && signal)
		workload_signal(run->workload, signal);
	bool may_wait = run->workload && run->give_up_at_ns == NEVER;
	run->give_up_at_ns = may_wait ? monotonic_ns() + GRACE_NS : 0;
}

static void stop_command(struct run *run)
{
	run->stopped_command = true;
	ask_to_stop(run, SIGTERM);
}

static void take_signals(struct run *run)
{
	for (struct caught_signal caught; signals_next(&run->signals, &caught);) {
		if (!signal_asks_to_stop(caught.number))
			continue;
		run->stop_signal = caught.number;
		ask_to_stop(run, caught.from_terminal ? 0 : SIGTERM);
	}
}

static void take_commands(struct run *run)
{
	for (enum control_command command; (command = control_next(&run->control));) {
		if (command == CONTROL_ENABLE || command == CONTROL_DISABLE)
			counters_enable(run->counters, command == CONTROL_ENABLE);
		else if (command == CONTROL_STOP)
			stop_command(run);
		else if (command == CONTROL_UNKNOWN)
			notes_add(run->notes, "unknown control command '%s'",
				  run->control.last_line);
		control_acknowledge(&run->control);
	}
}

static void sleep_until_due(struct run *run)
{
	uint64_t due_ns = MIN(MIN(run->enable_at_ns, run->interval_at_ns),
			      MIN(run->timeout_at_ns, run->give_up_at_ns));
	uint64_t now_ns = monotonic_ns(), wait_ns = due_ns > now_ns ? due_ns - now_ns : 0;
	wait_ns = MIN(wait_ns, run->watch && target_has_tasks(run->settings->counters.target) ?
				       EXIT_WATCH_INTERVAL_MS * NS_PER_MS :
				       3600 * NS_PER_S);
	struct pollfd fds[] = {
		{ run->signals.fd, POLLIN },
		{ run->watch ? exit_watch_fd(run->watch) : -1, POLLIN },
		{ run->control.is_open ? run->control.fd : -1, POLLIN },
	};
	struct timespec wait = { (time_t)(wait_ns / NS_PER_S), (long)(wait_ns % NS_PER_S) };
	ppoll(fds, ARRAY_SIZE(fds), &wait, NULL);
}

static bool is_over(struct run *run)
{
	if (monotonic_ns() >= run->give_up_at_ns)
		return true;
	if (run->workload)
		return workload_has_exited(run->workload);
	return has_all_intervals(run) || exit_watch_all_exited(run->watch);
}

static struct error *follow(struct run *run)
{
	struct error *err = NULL;
	while (!err && !is_over(run)) {
		sleep_until_due(run);
		take_signals(run);
		take_commands(run);
		uint64_t now_ns = monotonic_ns();
		if (now_ns >= run->interval_at_ns)
			err = end_interval(run, now_ns);
		if (now_ns >= run->timeout_at_ns) {
			run->timeout_at_ns = NEVER;
			stop_command(run);
		}
		if (now_ns >= run->enable_at_ns) {
			run->enable_at_ns = NEVER;
			start_clock(run);
			counters_enable(run->counters, true);
		}
	}
	take_signals(run);
	return err;
}

static uint64_t timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

static struct error *finish(struct run *run, struct count_outcome *outcome)
{
	counters_enable(run->counters, false);
	struct count_round round = { .time_ns = monotonic_ns() - run->start_ns,
				     .is_final = true,
				     .was_interrupted = run->stop_signal };
	*outcome = (struct count_outcome){ run->stop_signal ? 128 + run->stop_signal : 0,
					   run->stop_signal };
	if (run->workload && workload_has_exited(run->workload)) {
		const struct rusage *usage = workload_usage(run->workload);
		round.has_usage = true;
		round.user_ns = timeval_ns(usage->ru_utime);
		round.system_ns = timeval_ns(usage->ru_stime);
		int signal = workload_fatal_signal(run->workload);
		if (signal && !run->stop_signal)
			notes_add(run->notes, "%s: %s", run->settings->command[0],
				  strsignal(signal));
		if (!run->stop_signal && !(signal == SIGTERM && run->stopped_command))
			outcome->status = workload_status(run->workload);
	}
	struct error *err = NULL;
	if (!run->settings->interval_ns)
		run->table = counters_read(run->counters, &round);
	else if (!has_all_intervals(run))
		err = end_interval(run, run->start_ns + round.time_ns);
	return err ? err : run->sink->round(run->sink, run->table, &round);
}

struct error *count_run(const struct count_run_settings *settings, struct count_sink *sink,
			struct notes *notes, struct count_outcome *outcome)
{
	SCOPED(run_deinit) struct run run = { settings, sink, notes, .give_up_at_ns = NEVER };
	getrlimit(RLIMIT_NOFILE, &run.descriptor_limit);
	struct error *err = prepare(&run);
	if (err)
		return err;
	start_clock(&run);
	run.enable_at_ns = after(run.start_ns, settings->delay_ns);
	if (settings->delay_ns)
		run.interval_at_ns = run.timeout_at_ns = NEVER;
	else if (!settings->start_disabled)
		counters_enable(run.counters, true);
	if (run.workload && (err = workload_start(run.workload))) {
		outcome->status = workload_status(run.workload);
		return err;
	}
	err = follow(&run);
	return err ? err : finish(&run, outcome);
}
