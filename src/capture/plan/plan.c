#include "capture/plan/plan.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"
#include "capture/plan/attributes.h"
#include "kernel/events/event_open.h"
#include "kernel/system/features.h"
#include "kernel/system/system.h"

enum {
	DEFAULT_WAIT_THRESHOLD_NS = 1000000,
	QUEUE_BYTES = 64 << 20,
	QUEUE_BYTES_PER_CPU = 2 << 20,
	SIDE_RING_BYTES = 256 << 10,
	PLAIN_RING_BYTES = 512 << 10,
	BUSY_RING_BYTES = 4 << 20, // For tracepoints and switches.
	COPYING_RING_BYTES = 16 << 20,
	ALL_RINGS_BYTES = 256 << 20,
};

bool plan_samples_cpu(const struct plan *plan, uint32_t cpu)
{
	const u32_vector *chosen = &plan->settings->target.cpus;
	vector_for_each(candidate, chosen)
		if (*candidate == cpu)
			return true;
	return !chosen->count;
}

uint64_t plan_wait_threshold_ns(const struct plan *plan)
{
	uint64_t asked = plan->settings->wait_threshold_ns;
	return asked ? asked : DEFAULT_WAIT_THRESHOLD_NS;
}

static struct error *add_cgroup(struct plan *plan, const char *name, uint64_t *id)
{
	SCOPED(fd_release) int fd = -1;
	struct error *err = cgroup_open(name, &fd);
	struct stat status;
	if (err || fstat(fd, &status) != 0)
		return err ? err : error_create(errno, "cannot look at cgroup %s", name);
	*id = status.st_ino;
	vector_for_each(known, &plan->cgroups)
		if (known->id == *id)
			return NULL;
	vector_push(&plan->cgroups, (struct planned_cgroup){ fd_take(&fd), *id });
	return NULL;
}

static struct error *find_places(struct plan *plan)
{
	const struct target *target = &plan->settings->target;
	struct error *err = cpus_online(&plan->cpus);
	if (!err)
		err = cpus_check_online(&target->cpus);
	for (size_t i = 0; !err && i < target->cgroups.count; i++) {
		uint64_t id = 0;
		err = add_cgroup(plan, target->cgroups.items[i], &id);
		// As in perf, as many names as events are one for each.
		if (target->cgroups.count == plan->events.count)
			plan->events.items[i].cgroup_id = id;
	}
	return err;
}

// Lets a hardware event fall back now, as what it turns into decides all that follows.
static struct error *settle_fallbacks(struct event *event, struct notes *notes)
{
	if (event->attr.type != PERF_TYPE_HARDWARE)
		return NULL;
	struct event_place place = EVENT_ANYWHERE;
	place.tid = 0;
	SCOPED(fd_release) int fd = -1;
	uint64_t period = event->attr.sample_period;
	event->attr.sample_period = period ? period : INT32_MAX; // Only what samples falls back.
	struct error *err = event_open(event, place, notes, &fd);
	event->attr.sample_period = period;
	return err;
}

// On a tracepoint or a probe, a BPF program would drop the event for every user of the machine.
static bool takes_bpf(const struct event *event)
{
	switch (event->attr.type) {
	case PERF_TYPE_HARDWARE:
	case PERF_TYPE_HW_CACHE:
	case PERF_TYPE_RAW:
		return true;
	case PERF_TYPE_SOFTWARE:
		return event->attr.config < PERF_COUNT_SW_DUMMY;
	default:
		return event->pmu && (text_starts_with(event->pmu, "cpu") ||
				      text_starts_with(event->pmu, "armv"));
	}
}

static bool tracer_has_fields(const struct planned_event *planned, const struct plan *plan)
{
	const uint64_t provided = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
				  PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
				  PERF_SAMPLE_CGROUP | PERF_SAMPLE_CALLCHAIN |
				  PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	return planned->stacks.method == STACKS_WHOLE && !plan->settings->with_guest &&
	       !plan->settings->extras.user_registers &&
	       !(planned->event->attr.sample_type & ~provided);
}

// A fixed period is exact only if each task counts for itself, and so are the counts that a sample
// reads. Branch records must not mix tasks either.
static bool can_share_cpu(const struct planned_event *planned)
{
	const struct event *event = planned->event;
	return takes_bpf(event) && planned->rate_hz && !(event->chosen & CHOSE_INHERIT) &&
	       !(event->attr.sample_type & (PERF_SAMPLE_READ | PERF_SAMPLE_BRANCH_STACK));
}

static bool group_can_share_cpu(const struct plan *plan, uint32_t leader)
{
	vector_for_each(planned, &plan->events)
		if (planned->event->leader == leader && !can_share_cpu(planned))
			return false;
	return true;
}

static void choose_routes(struct plan *plan, bool with_tracer)
{
	bool cpu_wide = target_is_cpu_wide(&plan->settings->target);
	// The tracer treats all its events alike.
	bool tracer_copies = with_tracer;
	vector_for_each(planned, &plan->events) {
		bool filtered = with_tracer && !cpu_wide &&
				group_can_share_cpu(plan, planned->event->leader);
		planned->per_cpu = cpu_wide || filtered;
		planned->route = filtered ? ROUTE_FILTER : ROUTE_RING;
		tracer_copies &= !filtered || tracer_has_fields(planned, plan);
	}
	vector_for_each(planned, &plan->events)
		if (tracer_copies && takes_bpf(planned->event) && tracer_has_fields(planned, plan))
			planned->route = ROUTE_TRACER;
}

static bool has_route(const struct plan *plan, enum route route)
{
	vector_for_each(planned, &plan->events)
		if (planned->route == route)
			return true;
	return false;
}

static struct error *create_tracer(struct plan *plan)
{
	const struct capture_settings *settings = plan->settings;
	const char *off = secure_getenv("DWELL_NO_BPF");
	if (off && *off)
		return error_create(0, "DWELL_NO_BPF is set");
	if (plan->clock.id != CLOCK_MONOTONIC)
		return error_hint(error_create(0, "its clock is CLOCK_MONOTONIC"), "leave out -k");
	SCOPED(vector_release) u64_vector cgroup_ids = { 0 };
	vector_for_each(cgroup, &plan->cgroups)
		vector_push(&cgroup_ids, cgroup->id);
	SCOPED(vector_release) VECTOR(int) cpus = { 0 };
	vector_for_each(cpu, &plan->cpus)
		if (plan_samples_cpu(plan, *cpu))
			vector_push(&cpus, (int)*cpu);
	struct tracer_settings wanted = {
		.scope = cgroup_ids.count		       ? TRACE_CGROUPS :
			 target_is_cpu_wide(&settings->target) ? TRACE_ALL :
								 TRACE_MARKED,
		.inherit = !settings->no_inherit,
		.cgroup_ids = cgroup_ids.items,
		.cgroup_count = cgroup_ids.count,
		.cpus = cpus.items,
		.cpu_count = cpus.count,
		.only_these_cpus = settings->target.cpus.count,
		.stacks = has_route(plan, ROUTE_TRACER),
		.kernel_stacks = !settings->only_user_stacks,
		.command_lines = true,
		.tells_cgroups = settings->extras.cgroup,
		.never_thin = settings->lossless,
		.wait_threshold_ns = settings->waits && !plan->waits_from_switches ?
					     plan_wait_threshold_ns(plan) :
					     0,
	};
	return tracer_create(&wanted, &plan->tracer);
}

static void choose_method(struct plan *plan, struct notes *notes)
{
	const struct capture_settings *settings = plan->settings;
	bool privileged = kernel_has(FEATURE_CPU_WIDE);
	choose_routes(plan, privileged);
	bool has_use =
		settings->waits || has_route(plan, ROUTE_FILTER) || has_route(plan, ROUTE_TRACER);
	struct error *refusal = privileged && has_use ? create_tracer(plan) : NULL;
	// A kernel without the hooks for waits may still take the rest.
	plan->waits_from_switches = settings->waits && !plan->tracer;
	if (refusal && settings->waits) {
		SCOPED(error_release) struct error *again = create_tracer(plan);
		if (!again)
			notes_add_error(notes,
					error_wrap(TAKE(refusal), "timing waits without BPF"));
	}
	if (refusal) {
		notes_add_error(notes, error_wrap(refusal, "recording without BPF"));
		plan->gaps |= GAP_BPF;
		choose_routes(plan, false);
	}
	if (plan->waits_from_switches)
		plan->gaps |= GAP_WAKERS;
	plan->method = plan->events.items[0].per_cpu ? CAPTURE_PER_CPU : CAPTURE_PER_TASK;
	if (!kernel_has(FEATURE_KERNEL_SIDE)) {
		plan->method = CAPTURE_UNPRIVILEGED;
		plan->gaps |= settings->only_user ? 0 : GAP_KERNEL;
	}
}

static size_t default_ring_bytes(const struct plan *plan)
{
	bool has_switches = plan->waits_from_switches || plan->settings->switch_records;
	size_t bytes = has_switches ? BUSY_RING_BYTES : PLAIN_RING_BYTES;
	vector_for_each(planned, &plan->events) {
		if (planned->route == ROUTE_TRACER)
			continue;
		if (planned->stacks.method == STACKS_WHOLE)
			bytes = COPYING_RING_BYTES;
		else if (!event_counts_time(planned->event) ||
			 planned->stacks.method != STACKS_NONE)
			bytes = MAX(bytes, (size_t)BUSY_RING_BYTES);
	}
	while (bytes > PLAIN_RING_BYTES && bytes * plan->cpus.count > ALL_RINGS_BYTES)
		bytes /= 2;
	return bytes;
}

static struct error *make_rings(struct plan *plan, struct notes *notes)
{
	const struct capture_settings *settings = plan->settings;
	size_t cpu_count = plan->cpus.count;
	plan->queue_bytes = settings->queue_bytes ?
				    settings->queue_bytes :
				    MAX((size_t)QUEUE_BYTES, QUEUE_BYTES_PER_CPU * cpu_count);
	struct ring_settings rings = {
		.sample_bytes =
			settings->ring_bytes ? settings->ring_bytes : default_ring_bytes(plan),
		.side_bytes = SIDE_RING_BYTES,
		.wake_bytes = MAX(plan->queue_bytes / 8 / cpu_count, (size_t)4096),
		.exact = settings->ring_bytes,
		.clock = plan->clock.id,
		.event_name = plan->events.items[0].event->name,
	};
	return cpu_rings_init(&plan->rings, &plan->cpus, rings, notes);
}

static void tell_of_limits(const struct plan *plan, struct notes *notes)
{
	const struct perf_event_attr *attr = &plan->events.items[0].event->attr;
	SCOPED(buffer_deinit) struct buffer limits = { 0 };
	if (plan->gaps & GAP_KERNEL)
		buffer_put_text(&limits, ", time in the kernel is left out");
	if (attr->sample_stack_user)
		buffer_printf(&limits, ", stacks end at %s",
			      format_size(attr->sample_stack_user).text);
	if (plan->waits_from_switches)
		buffer_put_text(&limits, ", waits have no wakers and short ones no stacks");
	if (limits.size)
		notes_add(notes, "without privileges%s; sudo lifts that", buffer_text(&limits));
}

struct error *plan_init(struct plan *plan, const struct capture_settings *settings,
			event_vector *events, int32_t command_pid, struct notes *notes)
{
	*plan = (struct plan){
		.settings = settings,
		.command_pid = command_pid,
		.clock = stamp_clock_make(settings->clock.chosen ? settings->clock.id :
								   CLOCK_MONOTONIC),
	};
	vector_for_each(event, events)
		vector_add(&plan->events)->event = event;
	struct error *err = find_places(plan);
	for (size_t i = 0; !err && i < events->count; i++) {
		struct planned_event *planned = &plan->events.items[i];
		err = attributes_apply(planned, plan, &events->items[planned->event->leader],
				       notes);
		if (!err)
			err = settle_fallbacks(planned->event, notes);
	}
	if (err)
		return err;
	choose_method(plan, notes);
	// A thread's time away from those CPUs could not be told from its time on others.
	if (plan->waits_from_switches && settings->target.cpus.count)
		return error_hint(
			error_create(0, "waits on chosen CPUs cannot be timed without BPF"),
			"leave out -C or --off-cpu");
	if ((err = make_rings(plan, notes)))
		return err;
	vector_for_each(planned, &plan->events)
		attributes_tune(planned, plan, notes);
	if (plan->method == CAPTURE_UNPRIVILEGED)
		tell_of_limits(plan, notes);
	return NULL;
}

void plan_deinit(struct plan *plan)
{
	tracer_destroy(plan->tracer);
	cpu_rings_deinit(&plan->rings);
	vector_for_each(cgroup, &plan->cgroups)
		close(cgroup->fd);
	vector_deinit(&plan->cgroups);
	vector_deinit(&plan->events);
	vector_deinit(&plan->cpus);
}
