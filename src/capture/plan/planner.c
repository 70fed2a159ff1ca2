#include "capture/plan/planner.h"

#include "base/text.h"
#include "base/units.h"
#include "capture/plan/attributes.h"
#include "capture/plan/heap_events.h"

enum {
	QUEUE_BYTES = 64 << 20,
	QUEUE_BYTES_PER_CPU = 2 << 20,
	PLAIN_RING_BYTES = 512 << 10,
	BUSY_RING_BYTES = 4 << 20, // For tracepoints and switches.
	COPYING_RING_BYTES = 16 << 20,
	ALL_RINGS_BYTES = 256 << 20,
};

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

static bool tracer_has_fields(const struct planned_event *planned, const struct capture_plan *plan)
{
	const uint64_t provided = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
				  PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
				  PERF_SAMPLE_CGROUP | PERF_SAMPLE_CALLCHAIN |
				  PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	return planned->stacks.method == STACKS_WHOLE && !plan->settings->with_guest &&
	       !plan->settings->extras.user_registers &&
	       !(planned->event.attr.sample_type & ~provided);
}

// A fixed period is exact only if each task counts for itself, and so are the counts that a sample
// reads. Branch records must not mix tasks either.
static bool can_share_cpu(const struct planned_event *planned)
{
	const struct event *event = &planned->event;
	return takes_bpf(event) && planned->rate_hz && !(event->chosen & CHOSE_INHERIT) &&
	       !(event->attr.sample_type & (PERF_SAMPLE_READ | PERF_SAMPLE_BRANCH_STACK));
}

static bool group_can_share_cpu(const struct capture_plan *plan, uint32_t leader)
{
	vector_for_each(planned, &plan->events)
		if (planned->event.leader == leader && !can_share_cpu(planned))
			return false;
	return true;
}

static bool is_syscall_edge(const struct event *event, const struct capture_settings *settings)
{
	return settings->syscalls && event->tracepoint_system &&
	       text_equal(event->tracepoint_system, "raw_syscalls");
}

static void choose_routes(struct capture_plan *plan, bool with_tracer)
{
	bool cpu_wide = target_is_cpu_wide(&plan->settings->target);
	// The tracer treats all its events alike.
	bool tracer_copies = with_tracer;
	vector_for_each(planned, &plan->events) {
		bool filtered = with_tracer && !cpu_wide &&
				group_can_share_cpu(plan, planned->event.leader);
		planned->per_cpu = cpu_wide || filtered;
		planned->route = filtered ? ROUTE_FILTER : ROUTE_RING;
		if (with_tracer && is_syscall_edge(&planned->event, plan->settings)) {
			planned->per_cpu = true;
			planned->route = ROUTE_SYSCALLS;
		}
		tracer_copies &= !filtered || tracer_has_fields(planned, plan);
	}
	vector_for_each(planned, &plan->events)
		if (tracer_copies && takes_bpf(&planned->event) && tracer_has_fields(planned, plan))
			planned->route = ROUTE_TRACER;
}

static void choose_method(struct capture_plan *plan)
{
	const struct capture_settings *settings = plan->settings;
	const struct host_facts *host = plan->host;
	choose_routes(plan, host->cpu_wide);
	plan->uses_tracer =
		host->cpu_wide && (settings->waits || settings->spans.count || settings->syscalls ||
				   settings->heap.wanted || plan_has_route(plan, ROUTE_FILTER) ||
				   plan_has_route(plan, ROUTE_TRACER));
	if (plan->uses_tracer && host->bpf == BPF_TAKES_NOTHING) {
		plan->uses_tracer = false;
		plan->gaps |= GAP_BPF;
		choose_routes(plan, false);
	}
	plan->waits_from_switches =
		settings->waits && (!plan->uses_tracer || host->bpf != BPF_TAKES_ALL);
	if (plan->waits_from_switches)
		plan->gaps |= GAP_WAKERS;
	plan->method = plan->events.items[0].per_cpu ? CAPTURE_PER_CPU : CAPTURE_PER_TASK;
	if (!host->kernel_side) {
		plan->method = CAPTURE_UNPRIVILEGED;
		plan->gaps |= settings->only_user ? 0 : GAP_KERNEL;
	}
}

// The count is of all of a thread's time, so the samples must be too.
static bool can_share_out_count(const struct capture_plan *plan)
{
	const struct planned_event *clock = plan_traced_clock(plan);
	const struct target *target = &plan->settings->target;
	return clock && !clock->event.attr.exclude_kernel && !clock->event.attr.exclude_user &&
	       !target->cpus.count && (!target_is_cpu_wide(target) || target->cgroups.count);
}

static size_t default_ring_bytes(const struct capture_plan *plan)
{
	bool has_switches = plan->waits_from_switches || plan->settings->switch_records;
	size_t bytes = has_switches ? BUSY_RING_BYTES : PLAIN_RING_BYTES;
	vector_for_each(planned, &plan->events) {
		if (planned->route == ROUTE_TRACER || planned->route == ROUTE_SYSCALLS)
			continue;
		if (planned->stacks.method == STACKS_WHOLE)
			bytes = COPYING_RING_BYTES;
		else if (!event_counts_time(&planned->event) ||
			 planned->stacks.method != STACKS_NONE)
			bytes = MAX(bytes, (size_t)BUSY_RING_BYTES);
	}
	while (bytes > PLAIN_RING_BYTES && bytes * plan->host->cpus.count > ALL_RINGS_BYTES)
		bytes /= 2;
	return bytes;
}

static void tell_of_limits(const struct capture_plan *plan, struct notes *notes)
{
	const struct perf_event_attr *attr = &plan->events.items[0].event.attr;
	SCOPED(buffer_deinit) struct buffer limits = { 0 };
	if (plan->gaps & GAP_KERNEL)
		buffer_put_text(&limits, ", time in the kernel is not sampled");
	if (attr->sample_stack_user)
		buffer_printf(&limits, ", stacks end at %s",
			      format_size(attr->sample_stack_user).text);
	if (plan->waits_from_switches)
		buffer_put_text(&limits, ", waits have no wakers and short ones no stacks");
	if (limits.size)
		notes_add(notes, "without privileges%s; sudo lifts that", buffer_text(&limits));
}

struct error *plan_make(struct capture_plan *plan, const event_vector *events, struct notes *notes)
{
	const struct capture_settings *settings = plan->settings;
	const struct host_facts *host = plan->host;
	plan_deinit(plan);
	*plan = (struct capture_plan){ settings, host, plan->command_pid };
	vector_for_each(event, events)
		vector_push(&plan->events, (struct planned_event){ *event });
	for (size_t i = 0; i < events->count; i++) {
		struct planned_event *planned = &plan->events.items[i];
		// As in perf, as many cgroups as events are one for each.
		if (host->cgroup_ids.count == events->count)
			planned->cgroup_id = host->cgroup_ids.items[i];
		struct error *err =
			heap_events_check_name(&planned->event) ?:
								  attributes_apply(planned, plan,
										   &plan->events.items[planned->event.leader].event,
										   notes);
		if (err)
			return err;
	}
	choose_method(plan);
	if (settings->heap.wanted)
		heap_events_plan(plan);
	plan->scheduler_time = settings->scheduler_time && can_share_out_count(plan);
	// A thread's time away from those CPUs could not be told from its time on others.
	if (plan->waits_from_switches && settings->target.cpus.count)
		return error_hint(
			error_create(0, "waits on chosen CPUs cannot be timed without BPF"),
			"leave out -C or --off-cpu");
	plan->queue_bytes =
		settings->queue_bytes ?:
			MAX((size_t)QUEUE_BYTES, QUEUE_BYTES_PER_CPU * host->cpus.count);
	plan->ring_bytes = host->ring_bytes ?: settings->ring_bytes ?: default_ring_bytes(plan);
	vector_for_each(planned, &plan->events)
		attributes_tune(planned, plan, notes);
	if (plan->method == CAPTURE_UNPRIVILEGED)
		tell_of_limits(plan, notes);
	return NULL;
}

void plan_deinit(struct capture_plan *plan)
{
	vector_deinit(&plan->events);
}
