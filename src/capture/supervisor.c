#include "capture/supervisor.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "base/thread.h"
#include "capture/cost/governor.h"
#include "capture/stages/feed.h"
#include "capture/target/cpu_meter.h"
#include "capture/transport/priority.h"

enum {
	LONGEST_SWEEP_MS = 10000,
	// Reading the totals takes longer with every thread, and gets this share of a CPU at most.
	TOTALS_COST_DIVISOR = 200,
	// A signal often comes twice at once, as from `timeout` or sudo; one this late is
	// impatience.
	IMPATIENCE_MS = 2000,
	TURN_INTERVAL_MS = 100,
};

enum { TIMER_TURN, TIMER_TOGGLE, TIMER_DURATION };
enum { FD_STOP, FD_PRESSURE };

// Adds up the time for which something is so.
struct stopwatch {
	uint64_t total_ns;
	uint64_t since_ns; // 0 while it is stopped.
};

struct supervisor {
	struct supervised parts;
	const struct capture_plan *plan;
	struct tracer *tracer; // Or NULL.
	struct event_loop loop;
	pthread_t thread;
	bool running;
	int stop_fd;
	uint64_t start_ns, next_totals_ns;
	size_t toggles_done;

	pthread_mutex_t lock; // For what follows, the tracer and the lane.
	bool is_sweeping;
	struct stopwatch lasted, paused, held;
	struct cpu_meter meter;
	struct governor governor;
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
	struct supervisor_entry message = { stamp_now_ns(supervisor->plan->host->clock), type };
	struct queue_entry entry = { .size = sizeof message, .origin = FROM_SUPERVISOR };
	if (supervisor->plan->waits_from_switches || supervisor->plan->settings->switch_records) {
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
	const struct capture_plan *plan = supervisor->plan;
	if (plan->settings->waits && !plan->waits_from_switches && !supervisor->paused.since_ns)
		supervisor->is_sweeping = !tracer_sweep(supervisor->tracer);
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
			supervisor->is_sweeping = !tracer_sweep(supervisor->tracer);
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
	struct tracer *tracer = supervisor->tracer;
	if (!supervisor->end.cause)
		cpu_meter_read(&supervisor->meter);
	supervisor->event_totals = event_set_read(supervisor->parts.events);
	if (tracer)
		supervisor->tracer_counts = tracer_count(tracer);
	uint64_t cost_ns = monotonic_ns() - began_ns;
	governor_update(&supervisor->governor, &supervisor->tracer_counts);
	// A part's health is the growth of these totals, and the part may be brief.
	uint64_t interval_ns = supervisor->plan->settings->part_requested ? 0 : NS_PER_S / 2;
	supervisor->next_totals_ns = began_ns + MAX(interval_ns, TOTALS_COST_DIVISOR * cost_ns);
}

static void enable(struct supervisor *supervisor, bool enabled)
{
	if (enabled == !supervisor->paused.since_ns)
		return;
	struct tracer *tracer = supervisor->tracer;
	if (!enabled)
		sweep(supervisor);
	if (tracer && enabled)
		tracer_resume(tracer, stamp_now_ns(supervisor->plan->host->clock));
	else if (tracer)
		tracer_pause(tracer);
	event_set_enable(supervisor->parts.events, enabled);
	span_timer_enable(supervisor->parts.span_timer, enabled);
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

static void take_signal(struct supervisor *supervisor, struct caught_signal signal)
{
	const struct capture_settings *settings = supervisor->plan->settings;
	bool is_commands = settings->command_owns_interrupt && supervisor->plan->command_pid &&
			   signal.from_terminal && signal.number != SIGHUP;
	if (signal.number == SIGUSR2 && settings->part_requested)
		*settings->part_requested = true;
	else if (signal_asks_to_stop(signal.number) && !is_commands)
		supervisor->end = (struct capture_end){ END_SIGNAL, signal };
}

static void schedule_toggle(struct supervisor *supervisor)
{
	const u64_vector *toggles = &supervisor->plan->settings->schedule.toggles_ns;
	if (supervisor->toggles_done < toggles->count)
		event_loop_set_timer(&supervisor->loop, TIMER_TOGGLE, supervisor->start_ns,
				     MAX(toggles->items[supervisor->toggles_done], (uint64_t)1));
}

static void take_event(struct supervisor *supervisor, struct loop_event event)
{
	switch (event.kind) {
	case LOOP_SIGNAL:
		take_signal(supervisor, event.signal);
		break;
	case LOOP_ENABLE:
	case LOOP_DISABLE:
		enable(supervisor, event.kind == LOOP_ENABLE);
		break;
	case LOOP_TARGET_EXITED:
		supervisor->end.cause = END_TARGET_EXITED;
		break;
	case LOOP_TIMER:
		if (event.index == TIMER_TOGGLE) {
			enable(supervisor, supervisor->toggles_done++ % 2 == 0);
			schedule_toggle(supervisor);
		} else if (event.index == TIMER_DURATION) {
			supervisor->end.cause = END_ASKED;
		}
		break;
	case LOOP_STOP:
	case LOOP_READABLE:
		if (event.kind == LOOP_STOP || event.index == FD_STOP)
			supervisor->end.cause = END_ASKED;
		break;
	}
}

// Does what is due whatever the event was.
static void take_turn(struct supervisor *supervisor)
{
	finish_sweep(supervisor);
	if (supervisor->parts.pauser)
		hold(supervisor, queue_is_under_pressure(supervisor->parts.queue));
	if (monotonic_ns() >= supervisor->next_totals_ns)
		read_totals(supervisor);
	event_loop_set_timer(&supervisor->loop, TIMER_TURN, monotonic_ns(),
			     TURN_INTERVAL_MS * NS_PER_MS);
}

static void end_capture(struct supervisor *supervisor)
{
	const struct supervised *parts = &supervisor->parts;
	cpu_meter_read(&supervisor->meter);
	event_set_stop(parts->events);
	span_timer_enable(parts->span_timer, false);
	sweep(supervisor);
	read_totals(supervisor);
	if (supervisor->tracer)
		tracer_pause(supervisor->tracer);
	hold(supervisor, false);
	stopwatch_run(&supervisor->lasted, false);
	stopwatch_run(&supervisor->paused, false);
	readers_stop(parts->readers);
	queue_close(parts->queue, stamp_now_ns(supervisor->plan->host->clock));
}

// The main thread may be stuck in a write, and must not be beyond the reach of Ctrl-C.
static void await_stop(struct supervisor *supervisor)
{
	struct event_loop loop = { supervisor->parts.signals, .fds = { supervisor->stop_fd },
				   .fd_count = 1 };
	uint64_t patient_until_ns = monotonic_ns() + IMPATIENCE_MS * NS_PER_MS;
	for (struct loop_event event; (event = event_loop_next(&loop)).kind == LOOP_SIGNAL;)
		if (signal_asks_to_stop(event.signal.number) && monotonic_ns() > patient_until_ns)
			signals_take_default_action(event.signal.number);
}

static void *supervise(void *context)
{
	struct supervisor *supervisor = context;
	if (supervisor->parts.pauser)
		priority_make_urgent();
	pthread_mutex_lock(&supervisor->lock);
	while (!supervisor->end.cause) {
		take_turn(supervisor);
		pthread_mutex_unlock(&supervisor->lock);
		struct loop_event event = event_loop_next(&supervisor->loop);
		pthread_mutex_lock(&supervisor->lock);
		take_event(supervisor, event);
	}
	end_capture(supervisor);
	pthread_mutex_unlock(&supervisor->lock);
	await_stop(supervisor);
	return NULL;
}

// A process's clock cannot leave out some of its threads, CPUs or moments.
static void start_meter(struct supervisor *supervisor)
{
	const struct capture_settings *settings = supervisor->plan->settings;
	if (!settings->no_inherit && !settings->target.cpus.count && !settings->control &&
	    !settings->schedule.starts_off && !settings->schedule.toggles_ns.count &&
	    !event_set_may_overlap(supervisor->parts.events))
		cpu_meter_init(&supervisor->meter,
			       supervisor->plan->command_pid ? supervisor->parts.workload : NULL,
			       &settings->target.pids);
}

static struct error *begin(struct supervisor *supervisor)
{
	const struct supervised *parts = &supervisor->parts;
	supervisor->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (supervisor->stop_fd < 0)
		return error_create(errno, "cannot start to record");
	queue_publish(parts->queue, parts->lane, UINT64_MAX);
	governor_init(&supervisor->governor, parts->transport, parts->events);
	supervisor->start_ns = monotonic_ns();
	supervisor->loop.fds[FD_STOP] = supervisor->stop_fd;
	schedule_toggle(supervisor);
	event_loop_set_timer(&supervisor->loop, TIMER_DURATION, supervisor->start_ns,
			     supervisor->plan->settings->duration_ns);
	supervisor->next_totals_ns = supervisor->start_ns + NS_PER_S / 2;
	stopwatch_run(&supervisor->lasted, true);
	stopwatch_run(&supervisor->paused, true);
	enable(supervisor, !supervisor->plan->settings->schedule.starts_off);
	if (!supervisor->paused.since_ns)
		supervisor->paused.total_ns = 0;
	start_meter(supervisor);
	struct error *err = parts->workload ? workload_start(parts->workload) : NULL;
	return err ? err :
		     thread_start("dwell-control", supervise, supervisor, &supervisor->thread);
}

struct error *supervisor_start(const struct supervised *parts, struct supervisor **out)
{
	struct supervisor *supervisor = NEW(struct supervisor);
	*supervisor = (struct supervisor){
		.parts = *parts,
		.plan = &parts->transport->plan,
		.tracer = parts->transport->tracer,
		.loop = { .signals = parts->signals,
			  .control = parts->control,
			  .workload = parts->workload,
			  .exit_watch = exit_watch_create(&parts->transport->plan.settings->target),
			  .notes = parts->notes,
			  .fds[FD_PRESSURE] = queue_pressure_fd(parts->queue),
			  .fd_count = 2 },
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
	exit_watch_destroy(supervisor->loop.exit_watch);
	cpu_meter_deinit(&supervisor->meter);
	fd_release(&supervisor->stop_fd);
	free(supervisor);
}

uint64_t supervisor_sweep(struct supervisor *supervisor)
{
	pthread_mutex_lock(&supervisor->lock);
	// The final sweep already ran when the recording stopped.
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
		.metered_cpu_ns = supervisor->meter.total_ns,
		.events = supervisor->event_totals,
		.tracer = supervisor->tracer_counts,
		.cost = supervisor->governor.cost,
	};
	pthread_mutex_unlock(&supervisor->lock);
	return totals;
}
