#include "capture/event_loop.h"

#include <poll.h>

#include "base/units.h"

void event_loop_set_timer(struct event_loop *loop, size_t timer, uint64_t start_ns,
			  uint64_t span_ns)
{
	loop->timers_ns[timer] = span_ns ? start_ns + MIN(span_ns, UINT64_MAX - start_ns) : 0;
}

static bool take_command(struct event_loop *loop, struct loop_event *out)
{
	for (enum control_command command;
	     loop->control && (command = control_next(loop->control));) {
		if (command == CONTROL_ENABLE || command == CONTROL_DISABLE) {
			out->kind = command == CONTROL_ENABLE ? LOOP_ENABLE : LOOP_DISABLE;
			loop->owes_acknowledgement = true;
			return true;
		}
		if (command == CONTROL_UNKNOWN)
			notes_add(
				loop->notes,
				"unknown control command '%s'; --control takes enable, disable, stop and ping",
				loop->control->last_line);
		control_acknowledge(loop->control);
		if (command == CONTROL_STOP) {
			out->kind = LOOP_STOP;
			return true;
		}
	}
	return false;
}

static bool take_timer(struct event_loop *loop, struct loop_event *out, uint64_t *wait_ns)
{
	size_t first = 0;
	for (size_t i = 1; i < LOOP_TIMERS; i++)
		if (loop->timers_ns[i] &&
		    (!loop->timers_ns[first] || loop->timers_ns[i] < loop->timers_ns[first]))
			first = i;
	uint64_t due_ns = loop->timers_ns[first] ?: UINT64_MAX, now_ns = monotonic_ns();
	if (due_ns > now_ns) {
		*wait_ns = MIN(*wait_ns, due_ns - now_ns);
		return false;
	}
	loop->timers_ns[first] = 0;
	*out = (struct loop_event){ LOOP_TIMER, .index = first };
	return true;
}

static bool sleep_until_readable(const struct event_loop *loop, uint64_t wait_ns, size_t *index)
{
	enum { OWN_FDS = 3 };
	struct pollfd polled[OWN_FDS + LOOP_FDS] = {
		{ loop->signals->fd, POLLIN },
		{ loop->control && loop->control->is_open ? loop->control->fd : -1, POLLIN },
		{ loop->exit_watch && !loop->told_of_exit ? exit_watch_fd(loop->exit_watch) : -1,
		  POLLIN },
	};
	for (size_t i = 0; i < loop->fd_count; i++)
		polled[OWN_FDS + i] = (struct pollfd){ loop->fds[i], POLLIN };
	struct timespec wait = { (time_t)(wait_ns / NS_PER_S), (long)(wait_ns % NS_PER_S) };
	ppoll(polled, OWN_FDS + loop->fd_count, &wait, NULL);
	for (*index = 0; *index < loop->fd_count; ++*index)
		if (polled[OWN_FDS + *index].revents)
			return true;
	return false;
}

struct loop_event event_loop_next(struct event_loop *loop)
{
	if (loop->owes_acknowledgement)
		control_acknowledge(loop->control);
	loop->owes_acknowledgement = false;
	for (struct loop_event event = { LOOP_SIGNAL };;) {
		bool exited = !loop->told_of_exit &&
			      ((loop->workload && workload_has_exited(loop->workload)) ||
			       (loop->exit_watch && exit_watch_all_exited(loop->exit_watch)));
		if (signals_next(loop->signals, &event.signal) || take_command(loop, &event))
			return event;
		if (exited) {
			loop->told_of_exit = true;
			return (struct loop_event){ LOOP_TARGET_EXITED };
		}
		bool polls_exit = loop->exit_watch && exit_watch_fd(loop->exit_watch) >= 0;
		uint64_t wait_ns =
			polls_exit ? EXIT_WATCH_INTERVAL_MS * NS_PER_MS : 3600 * NS_PER_S;
		if (take_timer(loop, &event, &wait_ns))
			return event;
		if (sleep_until_readable(loop, wait_ns, &event.index))
			return (struct loop_event){ LOOP_READABLE, .index = event.index };
	}
}
