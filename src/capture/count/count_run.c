#include "capture/count/count_run.h"

#include "base/units.h"
#include "capture/event_loop.h"

#define GRACE_NS NS_PER_S // For a command that was asked to stop.

enum { TIMER_ENABLE, TIMER_INTERVAL, TIMER_TIMEOUT, TIMER_GIVE_UP };

struct run {
	const struct count_run_settings *settings;
	struct count_sink *sink;
	struct notes *notes;
	struct workload *workload; // Or NULL.
	struct signals signals;
	struct counters *counters;
	struct event_loop loop;
	struct control control;
	struct rlimit descriptor_limit;

	uint64_t start_ns;
	uint64_t intervals;
	const struct count_table *table; // As last read.
	int stop_signal; // Or 0.
	bool stopped_command, is_over;
};

// Signals stay caught until the counters, and with them any resctrl group, are gone.
static void run_deinit(struct run *run)
{
	counters_destroy(run->counters);
	control_close(&run->control);
	exit_watch_destroy(run->loop.exit_watch);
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
	run->loop = (struct event_loop){ &run->signals, &run->control, run->workload,
					 .notes = run->notes };
	if (!run->workload) // Beside a command, the target's exit is not the end.
		run->loop.exit_watch = exit_watch_create(settings->counters.target);
	const struct target *target = settings->counters.target;
	if (settings->command && target_is_command(target) && workload_changes_user(run->workload))
		notes_add(
			run->notes,
			"%s is setuid or setgid, so the kernel removes its counters as it starts; count it as its owner, or with 'sudo dwell stat -a'",
			settings->command[0]);
	return counters_open(&settings->counters, run->workload ? workload_pid(run->workload) : 0,
			     !settings->start_disabled && !settings->delay_ns, run->notes,
			     &run->counters);
}

static void start_clock(struct run *run)
{
	run->start_ns = monotonic_ns();
	event_loop_set_timer(&run->loop, TIMER_INTERVAL, run->start_ns, run->settings->interval_ns);
	event_loop_set_timer(&run->loop, TIMER_TIMEOUT, run->start_ns, run->settings->timeout_ns);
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
	if (!has_all_intervals(run))
		event_loop_set_timer(&run->loop, TIMER_INTERVAL,
				     now_ns - round.time_ns % interval_ns, interval_ns);
	else if (!run->workload)
		run->is_over = true;
	return run->sink->round(run->sink, run->table, &round);
}

static void ask_to_stop(struct run *run, int signal)
{
	if (run->workload && signal)
		workload_signal(run->workload, signal);
	run->is_over = !run->workload || run->loop.timers_ns[TIMER_GIVE_UP];
	event_loop_set_timer(&run->loop, TIMER_GIVE_UP, monotonic_ns(), GRACE_NS);
}

static struct error *take_event(struct run *run, struct loop_event event)
{
	bool is_timer = event.kind == LOOP_TIMER;
	if (is_timer && event.index == TIMER_INTERVAL)
		return end_interval(run, monotonic_ns());
	if (is_timer && event.index == TIMER_ENABLE) {
		start_clock(run);
		counters_enable(run->counters, true);
	} else if (event.kind == LOOP_ENABLE || event.kind == LOOP_DISABLE) {
		counters_enable(run->counters, event.kind == LOOP_ENABLE);
	} else if (event.kind == LOOP_STOP || (is_timer && event.index == TIMER_TIMEOUT)) {
		run->stopped_command = true;
		ask_to_stop(run, SIGTERM);
	} else if (event.kind == LOOP_SIGNAL && signal_asks_to_stop(event.signal.number)) {
		run->stop_signal = event.signal.number;
		ask_to_stop(run, event.signal.from_terminal ? 0 : SIGTERM);
	} else if (event.kind == LOOP_TARGET_EXITED || (is_timer && event.index == TIMER_GIVE_UP)) {
		run->is_over = true;
	}
	return NULL;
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
	SCOPED(run_deinit) struct run run = { settings, sink, notes };
	getrlimit(RLIMIT_NOFILE, &run.descriptor_limit);
	struct error *err = prepare(&run);
	if (err)
		return err;
	if (settings->delay_ns) {
		run.start_ns = monotonic_ns();
		event_loop_set_timer(&run.loop, TIMER_ENABLE, run.start_ns, settings->delay_ns);
	} else {
		start_clock(&run);
		if (!settings->start_disabled)
			counters_enable(run.counters, true);
	}
	if (run.workload && (err = workload_start(run.workload))) {
		outcome->status = workload_status(run.workload);
		return err;
	}
	while (!err && !run.is_over)
		err = take_event(&run, event_loop_next(&run.loop));
	return err ? err : finish(&run, outcome);
}
