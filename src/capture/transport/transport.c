#include "capture/transport/transport.h"

#include <errno.h>

#include "base/file.h"
#include "capture/host.h"
#include "capture/plan/planner.h"
#include "capture/syscalls/settings.h"
#include "capture/target/procfs.h"
#include "kernel/events/event_open.h"
#include "kernel/system/features.h"
#include "kernel/system/system.h"

enum { SIDE_RING_BYTES = 256 << 10 };

static struct error *add_cgroup(struct transport *transport, const char *name)
{
	SCOPED(fd_release) int fd = -1;
	struct error *err = cgroup_open(name, &fd);
	struct stat status;
	if (err || fstat(fd, &status) != 0)
		return err ? err : error_create(errno, "cannot look at cgroup %s", name);
	vector_push(&transport->host.cgroup_ids, status.st_ino);
	vector_for_each(known, &transport->cgroups)
		if (known->id == status.st_ino)
			return NULL;
	vector_push(&transport->cgroups, (struct open_cgroup){ fd_take(&fd), status.st_ino });
	return NULL;
}

// What is slow to probe is left alone unless an event depends on it.
static struct error *probe_host(struct transport *transport, const event_vector *events)
{
	const struct capture_settings *settings = transport->plan.settings;
	struct host_facts *host = &transport->host;
	int64_t max_rate_hz = UINT32_MAX;
	file_read_number(&max_rate_hz, "/proc/sys/kernel/perf_event_max_sample_rate");
	*host = (struct host_facts){
		.clock = stamp_clock_make(settings->clock.chosen ? settings->clock.id :
								   CLOCK_MONOTONIC),
		.kernel_side = kernel_has(FEATURE_KERNEL_SIDE),
		.cpu_wide = kernel_has(FEATURE_CPU_WIDE),
		.mmap_build_ids = kernel_has(FEATURE_MMAP_BUILD_ID),
		.has_watchpoints = settings->heap.wanted && kernel_has(FEATURE_WATCHPOINTS),
		.has_page_sizes = settings->heap.wanted && kernel_has(FEATURE_PAGE_SIZES),
		.max_rate_hz = max_rate_hz,
	};
	vector_for_each(event, events) {
		if (event->call_graph || settings->stacks.method == STACKS_LBR)
			host->lacks_lbr = kernel_has(FEATURE_EVENTS) &&
					  !kernel_has(FEATURE_BRANCH_CALL_STACKS);
		if (event->attr.type == PERF_TYPE_HARDWARE && !host->cycles_per_second)
			host->cycles_per_second = host_cycles_per_second();
	}
	struct error *err = cpus_online(&host->cpus);
	if (!err)
		err = cpus_check_online(&settings->target.cpus);
	for (size_t i = 0; !err && i < settings->target.cgroups.count; i++)
		err = add_cgroup(transport, settings->target.cgroups.items[i]);
	return err;
}

// Opens a hardware event as planned, and changes `asked` to what it fell back to.
static struct error *try_event(const struct event *planned, struct event *asked,
			       struct notes *notes)
{
	SCOPED(event_deinit) struct event tried = { 0 };
	event_copy(&tried, planned);
	if (!tried.attr.sample_period)
		tried.attr.sample_period = INT32_MAX; // Only what samples falls back.
	struct event_place place = EVENT_ANYWHERE;
	place.tid = 0;
	SCOPED(fd_release) int fd = -1;
	struct error *err = event_open(&tried, place, notes, &fd);
	event_rename(asked, string_copy(tried.name));
	asked->attr.type = tried.attr.type;
	asked->attr.config = tried.attr.config;
	asked->attr.precise_ip = tried.attr.precise_ip;
	asked->attr.exclude_kernel = tried.attr.exclude_kernel;
	asked->attr.exclude_hv = tried.attr.exclude_hv;
	return err;
}

static struct error *create_tracer(struct transport *transport)
{
	const struct capture_plan *plan = &transport->plan;
	const struct capture_settings *settings = plan->settings;
	const char *off = secure_getenv("DWELL_NO_BPF");
	if (off && *off)
		return error_create(0, "DWELL_NO_BPF is set");
	if (plan->host->clock.id != CLOCK_MONOTONIC)
		return error_hint(error_create(0, "its clock is CLOCK_MONOTONIC"), "leave out -k");
	SCOPED(vector_release) VECTOR(int) cpus = { 0 };
	vector_for_each(cpu, &plan->host->cpus)
		if (plan_samples_cpu(plan, *cpu))
			vector_push(&cpus, (int)*cpu);
	struct tracer_settings wanted = {
		.scope = transport->cgroups.count	       ? TRACE_CGROUPS :
			 target_is_cpu_wide(&settings->target) ? TRACE_ALL :
								 TRACE_MARKED,
		.inherit = !settings->no_inherit,
		.cgroup_ids = plan->host->cgroup_ids.items,
		.cgroup_count = plan->host->cgroup_ids.count,
		.cpus = cpus.items,
		.cpu_count = cpus.count,
		.only_these_cpus = settings->target.cpus.count,
		.stacks = plan_has_route(plan, ROUTE_TRACER),
		.heap = plan_has_route(plan, ROUTE_HEAP),
		.lists_calls = settings->syscalls && settings->syscalls->lists,
		.kernel_stacks = !settings->only_user_stacks,
		.command_lines = true,
		.tells_cgroups = settings->extras.cgroup,
		.never_thin = settings->lossless,
		.wait_threshold_ns = settings->waits && !plan->waits_from_switches ?
					     plan_wait_threshold_ns(plan) :
					     0,
		.paces_waits = settings->max_overhead ||
			       (!settings->wait_threshold_ns && !settings->lossless),
		.scheduler_time = plan->scheduler_time,
	};
	return tracer_create(&wanted, &transport->tracer);
}

// A kernel without the hooks for waits may still take the rest.
static struct error *settle_tracer(struct transport *transport, const event_vector *events,
				   struct notes *notes)
{
	struct capture_plan *plan = &transport->plan;
	struct error *err = plan_make(plan, events, NULL), *refusal = NULL;
	while (!err && plan->uses_tracer && !transport->tracer) {
		refusal = error_first(refusal, create_tracer(transport));
		if (transport->tracer)
			break;
		bool had_waits = plan->settings->waits && !plan->waits_from_switches;
		transport->host.bpf = had_waits ? BPF_TAKES_NO_WAITS : BPF_TAKES_NOTHING;
		err = plan_make(plan, events, NULL);
	}
	notes_add_error(notes, error_wrap(refusal, "%s without BPF",
					  transport->tracer ? "timing waits" : "recording"));
	return err;
}

static struct error *check_overhead_limit(const struct capture_plan *plan)
{
	if (!plan->settings->max_overhead ||
	    (plan_traced_clock(plan) && !plan->waits_from_switches))
		return NULL;
	if (!plan->host->cpu_wide || plan->host->bpf != BPF_TAKES_ALL)
		return error_hint(error_create(0, "--max-overhead takes BPF"),
				  "run it with sudo; 'dwell doctor' says what is missing");
	return error_hint(
		error_create(0, "--max-overhead can only slow one clock that takes whole stacks"),
		"leave out -e, -c, --call-graph and the flags that add fields to a sample");
}

static struct error *map_rings(struct transport *transport, struct notes *notes)
{
	const struct capture_plan *plan = &transport->plan;
	struct ring_settings rings = {
		.sample_bytes = plan->ring_bytes,
		.side_bytes = SIDE_RING_BYTES,
		.wake_bytes = MAX(plan->queue_bytes / 8 / plan->host->cpus.count, (size_t)4096),
		.exact = plan->settings->ring_bytes,
		.clock = plan->host->clock.id,
		.event_name = plan->events.items[0].event.name,
	};
	struct error *err = cpu_rings_init(&transport->rings, &plan->host->cpus, rings, notes);
	if (!err)
		transport->host.ring_bytes = transport->rings.items[0].samples.size;
	return err;
}

struct error *transport_open(struct transport *transport, const struct capture_settings *settings,
			     event_vector *events, int32_t command_pid, struct notes *notes)
{
	*transport = (struct transport){ .plan = { settings, &transport->host, command_pid } };
	struct capture_plan *plan = &transport->plan;
	struct error *err = probe_host(transport, events);
	if (!err)
		err = plan_make(plan, events, NULL);
	for (size_t i = 0; !err && i < events->count; i++)
		if (events->items[i].attr.type == PERF_TYPE_HARDWARE)
			err = try_event(&plan->events.items[i].event, &events->items[i], notes);
	events_join_clocks(events);
	if (err || (err = settle_tracer(transport, events, notes)) ||
	    (err = check_overhead_limit(plan)) || (err = map_rings(transport, notes)))
		return err;
	return plan_make(plan, events, notes);
}

void transport_close(struct transport *transport)
{
	tracer_destroy(transport->tracer);
	cpu_rings_deinit(&transport->rings);
	vector_for_each(cgroup, &transport->cgroups)
		close(cgroup->fd);
	vector_deinit(&transport->cgroups);
	plan_deinit(&transport->plan);
	vector_deinit(&transport->host.cpus);
	vector_deinit(&transport->host.cgroup_ids);
}

void transport_list_processes(const struct transport *transport, u32_vector *pids)
{
	const struct target *target = &transport->plan.settings->target;
	vector_for_each(cgroup, &transport->cgroups)
		cgroup_list_processes(cgroup->fd, pids);
	if (target_is_cpu_wide(target) && !target->cgroups.count)
		machine_list_processes(pids);
	vector_for_each(pid, &target->pids)
		vector_push(pids, *pid);
	vector_for_each(tid, &target->tids)
		vector_push(pids, procfs_read_status((int32_t)*tid, "Tgid"));
}
