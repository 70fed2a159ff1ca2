#include "capture/transport/event_set.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "capture/heap/abi.h"
#include "capture/plan/attributes.h"
#include "capture/target/procfs.h"
#include "kernel/events/event_open.h"
#include "kernel/system/tracefs.h"

// Threads that start during one pass are caught by the next, or have inherited their events.
enum { MAX_PASSES = 3 };
#define THREAD_READ_FORMAT \
	(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID)

enum purpose { FOR_SAMPLES, FOR_THREAD_COUNTS, FOR_SWITCHES, FOR_SIDE_RECORDS, FOR_ANCHOR };

// One event as the kernel is given it, to be opened in many places.
struct opening {
	struct event event;
	enum purpose purpose;
	bool per_cpu, never_pauses;
	uint32_t listed_as; // The index of the recording's event that its records pass for.
	enum route route;
};

struct descriptor {
	int fd;
	uint32_t opening;
	struct thread_id thread;
	int32_t cpu;
	uint64_t id;
};

struct event_set {
	const struct transport *transport;
	const struct capture_plan *plan;
	struct notes *notes;
	VECTOR(struct opening) openings; // The planned events come first, at their own indexes.
	VECTOR(struct descriptor) descriptors;
	bool may_overlap;
};

// Where a pass opens events.
struct event_site {
	struct thread_id thread; // -1 and -1 for whatever runs on the CPU.
	const struct open_cgroup *cgroup; // Or NULL.
	bool is_bystander; // A thread beside the target's: it shares, and changes, their mappings.
};

static struct opening *add_opening(struct event_set *set, const struct event *event,
				   enum purpose purpose, bool per_cpu)
{
	struct opening *opening = vector_add(&set->openings);
	*opening = (struct opening){ .purpose = purpose, .per_cpu = per_cpu };
	event_copy(&opening->event, event);
	if (purpose != FOR_SAMPLES)
		opening->event.leader = set->openings.count - 1;
	const struct capture_plan *plan = set->plan;
	bool pausable = purpose == FOR_SAMPLES || purpose == FOR_THREAD_COUNTS;
	opening->event.attr.enable_on_exec =
		!per_cpu && plan->command_pid && !(pausable && plan->settings->schedule.starts_off);
	opening->event.attr.disabled = pausable || opening->event.attr.enable_on_exec;
	return opening;
}

static void add_samples(struct event_set *set, const struct planned_event *planned, uint32_t index)
{
	struct opening *opening = add_opening(set, &planned->event, FOR_SAMPLES, planned->per_cpu);
	opening->listed_as = index;
	opening->route = planned->route;
	struct perf_event_attr *attr = &opening->event.attr;
	if ((opening->never_pauses = planned->never_pauses))
		attr->disabled = attr->enable_on_exec = !planned->per_cpu && set->plan->command_pid;
	// The kernel limits the samples between two ticks, and an idle CPU has no ticks. So it
	// would throttle a clock there, and the target would arrive to find it stopped.
	if (planned->route != ROUTE_RING && !target_is_cpu_wide(&set->plan->settings->target))
		attr->exclude_idle |= event_counts_time(&planned->event);
	if (planned->route == ROUTE_TRACER) {
		attr->sample_type &= ~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
		attr->sample_regs_user = attr->sample_stack_user = 0;
		attr->exclude_callchain_kernel = attr->exclude_callchain_user = false;
		if (!attr->precise_ip)
			attr->sample_type &= ~(uint64_t)PERF_SAMPLE_CALLCHAIN;
	}
}

static void add_thread_counts(struct event_set *set, const struct event *event, uint32_t index)
{
	struct opening *opening = add_opening(set, event, FOR_THREAD_COUNTS, false);
	opening->listed_as = index;
	struct perf_event_attr *attr = &opening->event.attr;
	attributes_copy_stamp(attr, &event->attr);
	attr->sample_period = attr->freq = attr->precise_ip = 0;
	attr->branch_sample_type = attr->sample_regs_user = attr->sample_regs_intr = 0;
	attr->read_format = THREAD_READ_FORMAT;
	attr->inherit_stat = attr->inherit;
}

static struct perf_event_attr *add_dummy(struct event_set *set, enum purpose purpose, bool per_cpu)
{
	const struct event *first = &set->plan->events.items[0].event;
	SCOPED(events_deinit) event_vector events = { 0 };
	struct event *dummy =
		events_add(&events, first->name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	dummy->chosen = CHOSE_PRIVILEGE;
	dummy->attr.exclude_kernel = dummy->attr.exclude_hv = true;
	dummy->attr.inherit = purpose == FOR_SIDE_RECORDS || !set->plan->settings->no_inherit;
	dummy->attr.read_format =
		PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_LOST;
	attributes_copy_stamp(&dummy->attr, &first->attr);
	return &add_opening(set, dummy, purpose, per_cpu)->event.attr;
}

static bool counts_threads(const struct capture_plan *plan, const struct event *event)
{
	return plan->settings->thread_counts && !target_is_cpu_wide(&plan->settings->target) &&
	       !(event->attr.sample_type & PERF_SAMPLE_READ) &&
	       !CONTAINER_OF(event, const struct planned_event, event)->is_for_heap;
}

static void list_openings(struct event_set *set)
{
	const struct capture_plan *plan = set->plan;
	bool cpu_wide = target_is_cpu_wide(&plan->settings->target);
	for (uint32_t i = 0; i < plan->events.count; i++)
		add_samples(set, &plan->events.items[i], i);
	for (uint32_t i = 0; i < plan->events.count; i++)
		if (counts_threads(plan, &plan->events.items[i].event))
			add_thread_counts(set, &plan->events.items[i].event, i);
	// The kernel swaps the events of two threads that have the same ones, and a thread that
	// exits with the originals is never reported. One that is not inherited makes them differ.
	if (set->openings.count > plan->events.count)
		add_dummy(set, FOR_ANCHOR, false)->inherit = false;
	if (plan->waits_from_switches || plan->settings->switch_records)
		add_dummy(set, FOR_SWITCHES, cpu_wide)->context_switch = true;
	attributes_ask_side_records(add_dummy(set, FOR_SIDE_RECORDS, cpu_wide || plan->uses_tracer),
				    plan);
}

static uint64_t heap_cookie_bits(const struct capture_plan *plan, const struct event *event)
{
	if (plan->heap_method != HEAP_RESIDENT)
		return COOKIE_ONLY_REPORTS;
	return event->attr.config == PERF_COUNT_SW_PAGE_FAULTS_MIN ? COOKIE_ONLY_FILTER : 0;
}

static struct error *connect_descriptor(struct event_set *set, struct descriptor *descriptor,
					const struct cpu_rings *rings)
{
	const struct opening *opening = &set->openings.items[descriptor->opening];
	bool is_side =
		opening->purpose == FOR_SIDE_RECORDS || opening->purpose == FOR_THREAD_COUNTS;
	if (ioctl(descriptor->fd, PERF_EVENT_IOC_SET_OUTPUT,
		  is_side ? rings->side.fd : rings->samples.fd) != 0 ||
	    ioctl(descriptor->fd, PERF_EVENT_IOC_ID, &descriptor->id) != 0)
		return error_create(errno, "cannot connect event '%s' to its ring",
				    opening->event.name);
	if (opening->route == ROUTE_HEAP)
		return tracer_attach_heap(set->transport->tracer, descriptor->fd,
					  descriptor->id |
						  heap_cookie_bits(set->plan, &opening->event));
	return opening->route == ROUTE_RING ?
		       NULL :
		       tracer_attach(set->transport->tracer, descriptor->fd, descriptor->id,
				     opening->event.attr.type != PERF_TYPE_SOFTWARE);
}

static bool belongs_at(const struct event_set *set, const struct opening *opening,
		       const struct event_site *site, uint32_t cpu)
{
	if (opening->per_cpu != (site->thread.tid < 0) || opening->route == ROUTE_SYSCALLS)
		return false;
	uint64_t only_cgroup = set->plan->events.items[opening->listed_as].cgroup_id;
	if (opening->purpose == FOR_SAMPLES && site->cgroup && only_cgroup &&
	    only_cgroup != site->cgroup->id)
		return false;
	return opening->purpose == FOR_SIDE_RECORDS ||
	       (!site->is_bystander && plan_samples_cpu(set->plan, cpu) &&
		event_allows_cpu(&opening->event, cpu));
}

static struct error *open_on_cpu(struct event_set *set, const struct event_site *site,
				 const struct cpu_rings *rings)
{
	struct event_place place = { .tid = site->thread.tid,
				     .cpu = (int)rings->cpu,
				     .group_fd = -1,
				     .cgroup_fd = site->cgroup ? site->cgroup->fd : -1 };
	for (uint32_t i = 0; i < set->openings.count; i++) {
		struct opening *opening = &set->openings.items[i];
		struct event *event = &opening->event;
		if (event->leader == i)
			place.group_fd = -1;
		if (!belongs_at(set, opening, site, rings->cpu))
			continue;
		struct descriptor descriptor = {
			.fd = -1, .opening = i, .thread = site->thread, .cpu = place.cpu
		};
		struct error *err = event_open(event, place, set->notes, &descriptor.fd);
		if (err && place.group_fd >= 0 &&
		    set->openings.items[event->leader].event.weak_group) {
			error_destroy(err);
			place.group_fd = -1;
			err = event_open(event, place, set->notes, &descriptor.fd);
		}
		if (err)
			return err;
		vector_push(&set->descriptors, descriptor);
		if ((err = connect_descriptor(set, vector_last(&set->descriptors), rings)))
			return err;
		if (event->leader == i)
			place.group_fd = descriptor.fd;
	}
	return NULL;
}

static struct error *open_site(struct event_set *set, struct event_site site)
{
	struct error *err = NULL;
	for (size_t i = 0; !err && i < set->transport->rings.count; i++)
		err = open_on_cpu(set, &site, &set->transport->rings.items[i]);
	if (err && err->errnum == ESRCH) // The thread has exited since it was listed.
		error_destroy(TAKE(err));
	return err;
}

static struct error *reserve(const struct event_set *set, bool per_cpu, size_t site_count)
{
	size_t count = 0;
	vector_for_each(opening, &set->openings)
		count += opening->per_cpu == per_cpu;
	return count ? event_reserve_descriptors(count * site_count * set->transport->rings.count) :
		       NULL;
}

static struct error *open_cpus(struct event_set *set)
{
	size_t count = MAX(set->transport->cgroups.count, (size_t)1);
	struct error *err = reserve(set, true, count);
	for (size_t i = 0; !err && i < count; i++) {
		const struct open_cgroup *cgroup =
			set->transport->cgroups.count ? &set->transport->cgroups.items[i] : NULL;
		err = open_site(set, (struct event_site){ { -1, -1 }, cgroup });
	}
	return err;
}

// Opens those of `threads` that are not yet in `opened`, and adds them to it.
static struct error *open_new_threads(struct event_set *set, thread_vector *threads,
				      bool are_bystanders, struct id_map *opened)
{
	size_t count = threads->count;
	threads->count = 0;
	for (size_t i = 0; i < count; i++)
		if (!id_map_put(opened, threads->items[i].tid)->number++)
			threads->items[threads->count++] = threads->items[i];
	struct error *err = threads->count ? reserve(set, false, threads->count) : NULL;
	for (size_t i = 0; !err && i < threads->count; i++)
		err = open_site(set,
				(struct event_site){ threads->items[i], NULL, are_bystanders });
	return err;
}

static struct error *open_threads(struct event_set *set)
{
	const struct capture_plan *plan = set->plan;
	const struct target *target = &plan->settings->target;
	if (plan->command_pid) {
		struct error *err = reserve(set, false, 1);
		struct event_site site = { { plan->command_pid, plan->command_pid } };
		return err ? err : open_site(set, site);
	}
	SCOPED(id_map_deinit) struct id_map opened = { 0 };
	SCOPED(vector_release) thread_vector threads = { 0 };
	for (int pass = 0; pass < MAX_PASSES; pass++) {
		size_t before = set->descriptors.count;
		threads.count = 0;
		target_list_threads(target, &threads);
		struct error *err = open_new_threads(set, &threads, false, &opened);
		if (err)
			return err;
		if (set->descriptors.count == before)
			break;
		set->may_overlap = pass > 0;
	}
	threads.count = 0;
	vector_for_each(tid, &target->tids)
		process_list_threads((int32_t)procfs_read_status((int32_t)*tid, "Tgid"), &threads);
	return open_new_threads(set, &threads, true, &opened);
}

static struct error *mark(struct tracer *tracer, enum tracer_mark what, const u32_vector *ids)
{
	vector_for_each(id, ids) {
		struct error *err = tracer_mark(tracer, what, (int32_t)*id);
		if (err && err->errnum != ESRCH)
			return err;
		error_destroy(err);
	}
	return NULL;
}

static struct error *mark_target(const struct capture_plan *plan, struct tracer *tracer)
{
	const struct target *target = &plan->settings->target;
	if (plan->command_pid)
		return tracer_mark(tracer, MARK_FROM_EXEC, plan->command_pid);
	struct error *err = mark(tracer, MARK_PROCESS, &target->pids);
	return err ? err : mark(tracer, MARK_THREAD, &target->tids);
}

// The event as the user asked for it, whatever was opened to get there.
static struct perf_event_attr listed_attr(const struct event_set *set, uint32_t index)
{
	const struct planned_event *planned = &set->plan->events.items[index];
	struct perf_event_attr attr = set->openings.items[index].event.attr;
	attr.sample_type = planned->event.attr.sample_type;
	attr.sample_regs_user = planned->event.attr.sample_regs_user;
	attr.sample_stack_user = planned->event.attr.sample_stack_user;
	attr.exclude_callchain_kernel |= planned->event.attr.exclude_callchain_kernel;
	attr.exclude_callchain_user = planned->event.attr.exclude_callchain_user;
	attr.exclude_idle = planned->event.attr.exclude_idle;
	if (planned->rate_hz) {
		attr.freq = true;
		attr.sample_freq = planned->rate_hz;
	}
	if (counts_threads(set->plan, &planned->event)) {
		attr.read_format = THREAD_READ_FORMAT;
		attr.inherit_stat = true;
	} else if (!(attr.sample_type & PERF_SAMPLE_READ)) {
		attr.read_format = PERF_FORMAT_ID;
	}
	if (index == 0) {
		attributes_ask_side_records(&attr, set->plan);
		attr.context_switch = set->plan->settings->switch_records;
	}
	return attr;
}

static void list_wait_event(const struct capture_plan *plan, struct recording *recording,
			    uint64_t id)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof attr,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_period = 1,
		.read_format = recording->events.items[0]->attr.read_format,
	};
	attributes_copy_stamp(&attr, &recording->events.items[0]->attr);
	attr.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
	if (plan->settings->extras.cgroup)
		attr.sample_type |= PERF_SAMPLE_CGROUP;
	recording_add_id(recording, recording_add_event(recording, &attr, WAIT_EVENT_NAME), id);
}

static void list_events(const struct event_set *set, struct recording *recording)
{
	SCOPED(tracefs_close) struct tracefs tracefs = { 0 };
	for (uint32_t i = 0; i < set->plan->events.count; i++) {
		const struct event *event = &set->openings.items[i].event;
		struct perf_event_attr attr = listed_attr(set, i);
		struct event_desc *listed = recording_add_event(recording, &attr, event->name);
		listed->is_trigger = event->is_trigger;
		listed->leader = event->leader;
		listed->group_size = event->group_size;
		listed->group_name = event->group_name ? string_copy(event->group_name) : NULL;
		if (!event->tracepoint_system)
			continue;
		notes_add_error(set->notes, tracefs_open(&tracefs));
		listed->tracepoint_system = string_copy(event->tracepoint_system);
		if (tracefs.path)
			listed->tracepoint_format = tracefs_event_format(
				&tracefs, event->tracepoint_system, event->tracepoint_name);
	}
	uint64_t last_id = 0;
	vector_for_each(descriptor, &set->descriptors) {
		uint32_t index = set->openings.items[descriptor->opening].listed_as;
		recording_add_id(recording, recording->events.items[index], descriptor->id);
		last_id = MAX(last_id, descriptor->id);
	}
	for (uint32_t i = 0; i < set->plan->events.count; i++)
		if (set->plan->events.items[i].route == ROUTE_SYSCALLS)
			recording_add_id(recording, recording->events.items[i], ++last_id);
	if (set->plan->settings->waits)
		list_wait_event(set->plan, recording, last_id + 1);
}

struct error *event_set_open(const struct transport *transport, struct recording *recording,
			     struct notes *notes, struct event_set **out)
{
	struct event_set *set = NEW(struct event_set);
	set->transport = transport;
	set->plan = &transport->plan;
	set->notes = notes;
	list_openings(set);
	struct error *err = open_cpus(set);
	if (!err)
		err = open_threads(set);
	if (!err && transport->tracer)
		err = mark_target(set->plan, transport->tracer);
	if (!err && !set->descriptors.count)
		err = error_hint(error_create(0, "the target exited before it could be recorded"),
				 "start it under dwell instead");
	if (err) {
		event_set_destroy(set);
		return err;
	}
	list_events(set, recording);
	*out = set;
	return NULL;
}

void event_set_destroy(struct event_set *set)
{
	if (!set)
		return;
	// Members go before their leaders, or each would become a group of its own for a moment.
	while (set->descriptors.count)
		close(set->descriptors.items[--set->descriptors.count].fd);
	vector_for_each(opening, &set->openings)
		event_deinit(&opening->event);
	vector_deinit(&set->openings);
	vector_deinit(&set->descriptors);
	free(set);
}

void event_set_enable(struct event_set *set, bool enabled)
{
	// Backwards, so that a group starts whole with its leader.
	for (size_t i = set->descriptors.count; i-- > 0;) {
		const struct descriptor *descriptor = &set->descriptors.items[i];
		const struct opening *opening = &set->openings.items[descriptor->opening];
		if (opening->purpose <= FOR_THREAD_COUNTS && !opening->never_pauses &&
		    !(enabled && opening->event.attr.enable_on_exec))
			ioctl(descriptor->fd,
			      enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	}
	vector_for_each(opening, &set->openings)
		opening->event.attr.enable_on_exec = false;
}

void event_set_stop(struct event_set *set)
{
	vector_for_each(descriptor, &set->descriptors)
		ioctl(descriptor->fd, PERF_EVENT_IOC_DISABLE, 0);
}

void event_set_change_period(struct event_set *set, uint64_t period)
{
	vector_for_each(descriptor, &set->descriptors)
		if (descriptor->opening == 0)
			ioctl(descriptor->fd, PERF_EVENT_IOC_PERIOD, &period);
}

bool event_set_may_overlap(const struct event_set *set)
{
	return set->may_overlap;
}

// On a hybrid machine, that is another event for each kind of core.
static bool is_first_on_its_cpu(const struct event_set *set, const struct descriptor *descriptor)
{
	for (uint32_t i = 0; i < descriptor->opening; i++)
		if (event_allows_cpu(&set->openings.items[i].event, descriptor->cpu))
			return false;
	return descriptor->opening < set->plan->events.count;
}

struct event_totals event_set_read(const struct event_set *set)
{
	struct event_totals totals = { 0 };
	bool times_target = (!set->openings.items[0].per_cpu || set->transport->cgroups.count) &&
			    !set->may_overlap;
	vector_for_each(descriptor, &set->descriptors) {
		const struct opening *opening = &set->openings.items[descriptor->opening];
		struct {
			uint64_t value, running_ns, id, lost;
		} reading = { 0 };
		if (opening->purpose == FOR_THREAD_COUNTS ||
		    opening->event.attr.sample_type & PERF_SAMPLE_READ ||
		    read(descriptor->fd, &reading, sizeof reading) < 0)
			continue;
		*(opening->purpose == FOR_SIDE_RECORDS ? &totals.lost_side_records :
							 &totals.lost_samples) += reading.lost;
		if (times_target && is_first_on_its_cpu(set, descriptor))
			totals.cpu_ns += reading.running_ns;
	}
	return totals;
}

void event_set_read_threads(const struct event_set *set, thread_count_vector *counts)
{
	vector_for_each(descriptor, &set->descriptors) {
		struct thread_count count = { descriptor->thread, descriptor->cpu };
		if (set->openings.items[descriptor->opening].purpose == FOR_THREAD_COUNTS &&
		    read(descriptor->fd, &count.reading, sizeof count.reading) ==
			    sizeof count.reading)
			vector_push(counts, count);
	}
}
