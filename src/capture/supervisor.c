#include "capture/supervisor.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "base/thread.h"
#include "capture/stages/feed.h"
#include "capture/transport/priority.h"

enum {
	LONGEST_SWEEP_MS = 10000,
	// Reading the totals takes longer with every thread, and gets this share of a CPU at most.
	TOTALS_COST_DIVISOR = 200,
	// A signal often comes twice at once, as from `timeout` or sudo; one this late is
	// impatience.
	IMPATIENCE_MS = 2000,
};

// Adds up the time for which something is so.
struct stopwatch {
	uint64_t total_ns;
	uint64_t since_ns; // 0 while it is stopped.
};

struct supervisor {
	struct supervised parts;
	struct exit_watch *exit_watch;
	pthread_t thread;
	bool running;
	int stop_fd;
	uint64_t start_ns, next_totals_ns;
	size_t toggles_done;

	pthread_mutex_t lock; // For what follows, the tracer and the lane.
	bool is_sweeping;
	struct stopwatch lasted, paused, held;
	struct event_totals event_totals;
	struct tracer_counts tracer_counts;
	struct capture_end end;
};

static uint64_t stopwatch_read(const struct stopwatch *watch)
{
	return watch->total_ns + (watch->since_ns ? monotonic_ns() - watch->since_ns : 0);
}

static void stopwatch_run(struct stopwatch *watch, bool running)
{
	*watch = (struct stopwatch){ stopwatch_read(watch), running ? monotonic_ns() : 0 };
}

// Returns the record's time.
static uint64_t announce(struct supervisor *supervisor, uint32_t type)
{
	const struct supervised *parts = &supervisor->parts;
	struct supervisor_entry message = { stamp_now_ns(parts->plan->clock), type };
	struct queue_entry entry = { .size = sizeof message, .origin = FROM_SUPERVISOR };
	if (parts->plan->waits_from_switches || parts->plan->settings->switch_records) {
		memcpy(queue_add(parts->queue, parts->lane, entry), &message, sizeof message);
		queue_publish(parts->queue, parts->lane, UINT64_MAX);
	}
	return message.time_ns;
}

static void announce_time(struct supervisor *supervisor)
{
	bool stopped = supervisor->paused.since_ns || supervisor->held.since_ns;
	announce(supervisor, stopped ? RECORD_TIME_STOPS : RECORD_TIME_RUNS);
}

// Does as much as fits in the tracer's ring. Returns the time by which that has been reported.
static uint64_t begin_sweep(struct supervisor *supervisor)
{
	const struct plan *plan = supervisor->parts.plan;
	if (plan->settings->waits && !plan->waits_from_switches && !supervisor->paused.since_ns)
		supervisor->is_sweeping = !tracer_sweep(plan->tracer);
	return announce(supervisor, RECORD_SWEEP);
}

// Lets the pipeline catch up between the steps, or many deep stacks would be cut for overload.
static void finish_sweep(struct supervisor *supervisor)
{
	const struct supervised *parts = &supervisor->parts;
	for (int waited_ms = 0; supervisor->is_sweeping && waited_ms < LONGEST_SWEEP_MS;
	     waited_ms++) {
		pthread_mutex_unlock(&supervisor->lock);
		usleep(1000);
		pthread_mutex_lock(&supervisor->lock);
		if (supervisor->is_sweeping &&
		    (waited_ms > LONGEST_SWEEP_MS / 2 ||
		     queue_room(parts->queue, TRACER_MAX_ENTRY) == ROOM_FOR_ALL))
			supervisor->is_sweeping = !tracer_sweep(parts->plan->tracer);
	}
}

static void sweep(struct supervisor *supervisor)
{
	finish_sweep(supervisor);
	begin_sweep(supervisor);
	finish_sweep(supervisor);
}

static void read_totals(struct supervisor *supervisor)
{
	uint64_t began_ns = monotonic_ns();
	struct tracer *tracer = supervisor->parts.plan->tracer;
	supervisor->event_totals = event_set_read(supervisor->parts.events);
	if (tracer)
		supervisor->tracer_counts = tracer_count(tracer);
	uint64_t cost_ns = monotonic_ns() - began_ns;
	supervisor->next_totals_ns = began_ns + MAX(NS_PER_S / 2, TOTALS_COST_DIVISOR * cost_ns);
}

static void enable(struct supervisor *supervisor, bool enabled)
{
	if (enabled == !supervisor->paused.since_ns)
		return;
	struct tracer *tracer = supervisor->parts.plan->tracer;
	if (!enabled)
		sweep(supervisor);
	if (tracer && enabled)
		tracer_resume(tracer, stamp_now_ns(supervisor->parts.plan->clock));
	else if (tracer)
		tracer_pause(tracer);
	event_set_enable(supervisor->parts.events, enabled);
	stopwatch_run(&supervisor->paused, !enabled);
	announce_time(supervisor);
}

static void hold(struct supervisor *supervisor, bool held)
{
	if (held == (supervisor->held.since_ns != 0))
		return;
	(held ? target_pauser_pause : target_pauser_resume)(supervisor->parts.pauser);
	stopwatch_run(&supervisor->held, held);
	announce_time(supervisor);
}

static void take_signals(struct supervisor *supervisor)
{
	const struct supervised *parts = &supervisor->parts;
	const struct capture_settings *settings = parts->plan->settings;
	for (struct caught_signal signal; signals_next(parts->signals, &signal);) {
		bool is_commands = settings->command_owns_interrupt && parts->plan->command_pid &&
				   signal.from_terminal && signal.number != SIGHUP;
		if (signal.number == SIGUSR2 && settings->part_requested)
			*settings->part_requested = true;
		else if (signal_asks_to_stop(signal.number) && !is_commands &&
			 !supervisor->end.cause)
			supervisor->end = (struct capture_end){ END_SIGNAL, signal };
	}
}

static void take_commands(struct supervisor *supervisor)
{
	struct control *control = supervisor->parts.control;
	for (enum control_command command; (command = control_next(control));) {
		if (command == CONTROL_ENABLE || command == CONTROL_DISABLE)
			enable(supervisor, command == CONTROL_ENABLE);
		else if (command == CONTROL_STOP)
			supervisor->end.cause = END_ASKED;
		else if (command == CONTROL_UNKNOWN)
			notes_add(supervisor->parts.notes,
				  "--control: '%s' is none of enable, disable, stop and ping",
				  control->last_line);
		control_acknowledge(control);
	}
}

// Acts on the schedule and the duration, and returns the time until they next call for something.
static uint64_t keep_time(struct supervisor *supervisor)
{
	const struct capture_settings *settings = supervisor->parts.plan->settings;
	const u64_vector *toggles = &settings->schedule.toggles_ns;
	uint64_t elapsed_ns = monotonic_ns() - supervisor->start_ns;
	uint64_t wait_ns = EXIT_WATCH_INTERVAL_MS * NS_PER_MS;
	for (size_t *done = &supervisor->toggles_done; *done < toggles->count; ++*done) {
		if (toggles->items[*done] > elapsed_ns) {
			wait_ns = MIN(wait_ns, toggles->items[*done] - elapsed_ns);
			break;
		}
		enable(supervisor, *done % 2 == 0);
	}
	if (settings->duration_ns > elapsed_ns)
		wait_ns = MIN(wait_ns, settings->duration_ns - elapsed_ns);
	else if (settings->duration_ns && !supervisor->end.cause)
		supervisor->end.cause = END_ASKED;
	return wait_ns;
}

// Does what is due, and returns how long the next turn can wait.
static uint64_t take_turn(struct supervisor *supervisor, bool asked_to_stop)
{
	const struct supervised *parts = &supervisor->parts;
	take_signals(supervisor);
	take_commands(supervisor);
	finish_sweep(supervisor);
	uint64_t wait_ns = keep_time(supervisor);
	if (parts->pauser)
		hold(supervisor, queue_is_under_pressure(parts->queue));
	if (monotonic_ns() >= supervisor->next_totals_ns)
		read_totals(supervisor);
	bool exited = (parts->workload && workload_has_exited(parts->workload)) ||
		      exit_watch_all_exited(supervisor->exit_watch);
	if (!supervisor->end.cause && (exited || asked_to_stop))
		supervisor->end.cause = exited ? END_TARGET_EXITED : END_ASKED;
	return wait_ns;
}

static void end_capture(struct supervisor *supervisor)
{
	const struct supervised *parts = &supervisor->parts;
	event_set_stop(parts->events);
	sweep(supervisor);
	read_totals(supervisor);
	if (parts->plan->tracer)
		tracer_pause(parts->plan->tracer);
	hold(supervisor, false);
	stopwatch_run(&supervisor->lasted, false);
	stopwatch_run(&supervisor->paused, false);
	readers_stop(parts->readers);
	queue_close(parts->queue, stamp_now_ns(parts->plan->clock));
}

// The main thread may be stuck in a write, and must not be beyond the reach of Ctrl-C.
static void await_stop(struct supervisor *supervisor)
{
	struct signals *signals = supervisor->parts.signals;
	uint64_t patient_until_ns = monotonic_ns() + IMPATIENCE_MS * NS_PER_MS;
	struct pollfd polled[] = { { supervisor->stop_fd, POLLIN }, { signals->fd, POLLIN } };
	while (poll(polled, ARRAY_SIZE(polled), -1) < 0 || !polled[0].revents)
		for (struct caught_signal signal; signals_next(signals, &signal);)
			if (signal_asks_to_stop(signal.number) && monotonic_ns() > patient_until_ns)
				signals_take_default_action(signal.number);
}

static void *supervise(void *context)
{
	struct supervisor *supervisor = context;
	const struct supervised *parts = &supervisor->parts;
	if (parts->pauser)
		priority_make_urgent();
	for (bool asked_to_stop = false;;) {
		pthread_mutex_lock(&supervisor->lock);
		uint64_t wait_ns = take_turn(supervisor, asked_to_stop);
		if (supervisor->end.cause)
			break;
		pthread_mutex_unlock(&supervisor->lock);
		struct pollfd polled[] = {
			{ supervisor->stop_fd, POLLIN },
			{ parts->signals->fd, POLLIN },
			{ parts->control->is_open ? parts->control->fd : -1, POLLIN },
			{ exit_watch_fd(supervisor->exit_watch), POLLIN },
			{ queue_pressure_fd(parts->queue), POLLIN },
		};
		ppoll(polled, ARRAY_SIZE(polled), &(struct timespec){ 0, (long)wait_ns }, NULL);
		asked_to_stop = polled[0].revents;
	}
	end_capture(supervisor);
	pthread_mutex_unlock(&supervisor->lock);
	await_stop(supervisor);
	return NULL;
}

static struct error *begin(struct supervisor *supervisor)
{
	const struct supervised *parts = &supervisor->parts;
	supervisor->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (supervisor->stop_fd < 0)
		return error_create(errno, "cannot start to record");
	queue_publish(parts->queue, parts->lane, UINT64_MAX);
	supervisor->start_ns = monotonic_ns();
	supervisor->next_totals_ns = supervisor->start_ns + NS_PER_S / 2;
	stopwatch_run(&supervisor->lasted, true);
	stopwatch_run(&supervisor->paused, true);
	enable(supervisor, !parts->plan->settings->schedule.starts_off);
	if (!supervisor->paused.since_ns)
		supervisor->paused.total_ns = 0;
	struct error *err = parts->workload ? workload_start(parts->workload) : NULL;
	return err ? err :
		     thread_start("dwell-control", supervise, supervisor, &supervisor->thread);
}

struct error *supervisor_start(const struct supervised *parts, struct supervisor **out)
{
	struct supervisor *supervisor = NEW(struct supervisor);
	*supervisor = (struct supervisor){
		.parts = *parts,
		.exit_watch = exit_watch_create(&parts->plan->settings->target),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	struct error *err = begin(supervisor);
	supervisor->running = !err;
	if (err)
		supervisor_destroy(supervisor);
	else
		*out = supervisor;
	return err;
}

struct capture_end supervisor_stop(struct supervisor *supervisor)
{
	if (supervisor->running) {
		eventfd_write(supervisor->stop_fd, 1);
		pthread_join(supervisor->thread, NULL);
		supervisor->running = false;
	}
	return supervisor->end;
}

void supervisor_destroy(struct supervisor *supervisor)
{
	if (!supervisor)
		return;
	supervisor_stop(supervisor);
	exit_watch_destroy(supervisor->exit_watch);
	fd_release(&supervisor->stop_fd);
	free(supervisor);
}

uint64_t supervisor_sweep(struct supervisor *supervisor)
{
	pthread_mutex_lock(&supervisor->lock);
	// The end has had its own.
	uint64_t time_ns = supervisor->end.cause ? UINT64_MAX : begin_sweep(supervisor);
	pthread_mutex_unlock(&supervisor->lock);
	return time_ns;
}

struct supervisor_totals supervisor_totals(struct supervisor *supervisor)
{
	pthread_mutex_lock(&supervisor->lock);
	struct supervisor_totals totals = {
		.duration_ns = stopwatch_read(&supervisor->lasted),
		.paused_ns = stopwatch_read(&supervisor->paused),
		.held_ns = stopwatch_read(&supervisor->held),
		.events = supervisor->event_totals,
		.tracer = supervisor->tracer_counts,
	};
	pthread_mutex_unlock(&supervisor->lock);
	return totals;
}
