#include "capture/capture.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/count/cpu_topology.h"
#include "capture/heap/preload.h"
#include "capture/heap/programs_watch.h"
#include "capture/heap/reports.h"
#include "capture/heap/resident.h"
#include "capture/host.h"
#include "capture/recorder_host.h"
#include "capture/stages/follower.h"
#include "capture/stages/output.h"
#include "capture/stages/rounds.h"
#include "capture/stages/scheduler_time.h"
#include "capture/stages/spans.h"
#include "capture/stages/switch_waits.h"
#include "capture/stages/syscalls.h"
#include "capture/stages/thinner.h"
#include "capture/stages/thread_counts.h"
#include "capture/stages/unsampled_time.h"
#include "capture/target/describe.h"
#include "capture/target/kernel_layout.h"
#include "capture/target/procfs.h"
#include "capture/transport/priority.h"
#include "kernel/system/features.h"

enum {
	DRAIN_INTERVAL_MS = 50,
	EAGER_DRAINS = 200, // While a command's runtime is expected to show in its mappings.
	// Stacks of waits and command lines are then read from outside, before they are gone.
	WATCHFUL_DRAIN_INTERVAL_MS = 10,
};

struct capture {
	struct source source;
	struct capture_request request;
	struct kernel_layout kernel, guest_kernel;
	struct transport transport;
	struct recorder_host runtime_host;
	struct control control;
	struct event_set *events;
	struct span_timer *span_timer; // Or NULL.
	struct syscall_tracer *syscall_tracer; // Or NULL.
	struct queue *queue;
	struct target_pauser *pauser;
	struct health_sources parts;
	struct stage *first_stage, *output;
	const struct stage_item *handed_out;
	struct priority priority;
};

static struct error *next_record(struct source *source, struct record *out)
{
	struct capture *capture = CONTAINER_OF(source, struct capture, source);
	while (!(capture->handed_out = output_take(capture->output))) {
		struct stage_item item;
		struct error *err = feed_next(capture->parts.feed, &item);
		if (err)
			return err;
		capture->first_stage->put(capture->first_stage, &item);
	}
	*out = capture->handed_out->record;
	return NULL;
}

static struct error *decode_sample(struct source *source, const struct record *record,
				   struct sample_fields *out)
{
	*out = CONTAINER_OF(source, struct capture, source)->handed_out->fields;
	if (!(record->event->attr.sample_type & PERF_SAMPLE_CPU))
		out->cpu = -1;
	return NULL;
}

static const struct side_record *decoded_side(const struct source *source)
{
	return &CONTAINER_OF(source, const struct capture, source)->handed_out->side;
}

static void destroy_capture(struct source *source)
{
	struct capture *capture = CONTAINER_OF(source, struct capture, source);
	supervisor_destroy(capture->parts.supervisor);
	readers_destroy(capture->parts.readers);
	event_set_destroy(capture->events);
	stages_destroy(capture->first_stage);
	span_timer_destroy(capture->span_timer);
	syscall_tracer_destroy(capture->syscall_tracer);
	target_pauser_destroy(capture->pauser);
	feed_destroy(capture->parts.feed);
	transport_close(&capture->transport); // Before the queue: the tracer holds chunks.
	queue_destroy(capture->queue);
	control_close(&capture->control);
	kernel_layout_deinit(&capture->kernel);
	kernel_layout_deinit(&capture->guest_kernel);
	recording_destroy(source->recording);
	priority_restore(&capture->priority);
	free(capture);
}

static struct error *check_lossless(const struct target *target, int32_t command_pid)
{
	if (target_is_cpu_wide(target) && !target->cgroups.count)
		return error_hint(error_create(0, "--lossless cannot hold a whole machine or CPU"),
				  "name a command, or a target with -p or -G");
	struct error *err = command_pid ? target_pauser_check(command_pid) : NULL;
	for (size_t i = 0; !err && i < target->pids.count; i++)
		err = target_pauser_check((int32_t)target->pids.items[i]);
	for (size_t i = 0; !err && i < target->tids.count; i++)
		err = target_pauser_check((int32_t)target->tids.items[i]);
	return err;
}

static void warn_of_idle_events(const event_vector *events, struct notes *notes)
{
	int64_t enabled = 1;
	vector_for_each(event, events) {
		const char *name = event->tracepoint_name;
		if (name && text_starts_with(name, "sched_stat_") &&
		    !text_equal(name, "sched_stat_runtime"))
			file_read_number(&enabled, "/proc/sys/kernel/sched_schedstats");
	}
	if (!enabled)
		notes_add(notes, "sched_stat_* events do not fire until you run "
				 "'sudo sysctl kernel.sched_schedstats=1'");
}

static struct error *create_span_timer(struct capture *capture)
{
	const struct transport *transport = &capture->transport;
	struct span_request request = { &transport->plan, transport->tracer };
	transport_list_processes(transport, &request.pids);
	if (transport->plan.command_pid) {
		request.command = capture->request.command;
		vector_push(&request.pids, transport->plan.command_pid);
	}
	struct error *err = span_timer_create(&request, &capture->span_timer);
	vector_deinit(&request.pids);
	return err;
}

static struct error *open_events(struct capture *capture)
{
	const struct capture_request *request = &capture->request;
	const struct capture_settings *settings = request->settings;
	const struct target *target = &settings->target;
	bool is_own_target = target_is_command(target);
	int32_t command_pid = is_own_target ? workload_pid(request->workload) : 0;
	struct error *err = settings->lossless ? check_lossless(target, command_pid) : NULL;
	if (!err && settings->control)
		err = control_open(&capture->control, settings->control);
	if (!err)
		err = transport_open(&capture->transport, settings, request->events, command_pid,
				     request->notes);
	if (!err && settings->spans.count)
		err = create_span_timer(capture);
	if (!err)
		err = event_set_open(&capture->transport, capture->source.recording, request->notes,
				     &capture->events);
	if (!err && plan_has_route(&capture->transport.plan, ROUTE_SYSCALLS))
		err = syscall_tracer_create(&capture->transport.plan, capture->transport.tracer,
					    capture->source.recording, &capture->syscall_tracer);
	if (err)
		return err;
	heap_preload_apply(&capture->transport.plan, request->workload, request->notes);
	warn_of_idle_events(request->events, request->notes);
	if (command_pid && capture->transport.plan.method != CAPTURE_PER_CPU &&
	    workload_changes_user(request->workload))
		notes_add(
			request->notes,
			"the command is setuid or setgid, so the kernel removes its events as it starts; record it as its owner, or with sudo and without -c");
	return NULL;
}

static struct error *start_readers(struct capture *capture)
{
	const struct capture_plan *plan = &capture->transport.plan;
	unsigned lane_count = readers_needed(capture->transport.rings.count) + 1;
	struct error *err = queue_create(plan->queue_bytes, lane_count, plan->settings->lossless,
					 &capture->queue);
	struct reader_settings readers = {
		.transport = &capture->transport,
		.queue = capture->queue,
		.priority = &capture->priority,
		.recording = capture->source.recording,
		.interval_ms =
			plan->waits_from_switches ? WATCHFUL_DRAIN_INTERVAL_MS : DRAIN_INTERVAL_MS,
		.eager_drains =
			prepare_for_runtime(&capture->transport, capture->request.workload) ?
				EAGER_DRAINS :
				0,
	};
	if (err || (err = readers_start(&readers, &capture->parts.readers)))
		return err;
	capture->source.runtime_host = recorder_host_init(
		&capture->runtime_host, &capture->transport, capture->parts.readers);
	if (capture->transport.tracer)
		capture->source.shared_rules = tracer_shared_rules(capture->transport.tracer);
	return NULL;
}

static bool samples_kernel(const struct capture *capture)
{
	vector_for_each(event, &capture->source.recording->events)
		if (event_is_wait(*event) ? !capture->transport.plan.waits_from_switches :
					    !(*event)->attr.exclude_kernel)
			return true;
	return false;
}

static void describe_kernel(struct capture *capture)
{
	const struct capture_settings *settings = capture->request.settings;
	struct outbox *outbox = &(struct outbox){ capture->source.recording };
	if (samples_kernel(capture)) {
		kernel_layout_describe(&capture->kernel, outbox);
		if (!capture->kernel.mappings.count)
			notes_add(capture->request.notes,
				  "the kernel hides its addresses, so its functions get no names; "
				  "'sudo sysctl kernel.kptr_restrict=0' shows them");
		if (!settings->no_bpf_records)
			describe_bpf_programs(outbox);
	}
	kernel_layout_describe(&capture->guest_kernel, outbox);
	if (settings->extras.cgroup)
		describe_cgroups(outbox);
	outbox_send(outbox, capture->output);
}

static struct stage *add_switch_waits(const struct capture *capture, const u32_vector *pids,
				      struct stage *next)
{
	const struct capture_plan *plan = &capture->transport.plan;
	SCOPED(vector_release) thread_vector threads = { 0 };
	SCOPED(vector_release) thread_vector blocked = { 0 };
	target_list_threads(&plan->settings->target, &threads);
	if (target_is_cpu_wide(&plan->settings->target))
		vector_for_each(pid, pids)
			process_list_threads((int32_t)*pid, &threads);
	vector_for_each(id, &threads) {
		struct task_stat stat;
		if (procfs_read_stat(id->pid, id->tid, &stat) && stat.state != 'R' &&
		    !task_stat_has_exited(&stat))
			vector_push(&blocked, *id);
	}
	struct switch_waits_settings settings = { plan,
						  *vector_last(&capture->source.recording->events),
						  blocked_thread_poll, stamp_now_ns };
	return switch_waits_create(&settings, &blocked, next);
}

static struct stage *add_heap(const struct capture *capture, struct stage *next)
{
	const struct recording *recording = capture->source.recording;
	struct notes *notes = capture->request.notes;
	if (capture->transport.plan.heap_method == HEAP_RESIDENT)
		return heap_resident_create(recording, next);
	return programs_watch_create(notes, heap_reports_create(recording, notes, next));
}

// From the last to the first. They describe what is there now; side records are flowing already, so
// nothing can change unseen between that and the first sample.
static void create_stages(struct capture *capture)
{
	const struct capture_plan *plan = &capture->transport.plan;
	struct recording *recording = capture->source.recording;
	struct stage *stage = capture->output = output_create(plan->settings->switch_records);
	describe_kernel(capture);
	SCOPED(vector_release) u32_vector pids = { 0 };
	transport_list_processes(&capture->transport, &pids);
	if (plan->settings->thread_counts)
		stage = thread_counts_create(capture->events, recording, stage);
	if (capture->span_timer)
		stage = spans_create(capture->span_timer, recording, stage);
	if (plan->waits_from_switches)
		stage = add_switch_waits(capture, &pids, stage);
	if (plan->settings->heap.wanted)
		stage = add_heap(capture, stage);
	if (plan->settings->syscalls)
		stage = syscalls_create(plan, capture->syscall_tracer, recording,
					capture->request.notes, stage);
	struct follower_settings following = { plan, recording, capture->pauser,
					       capture->request.notes };
	stage = follower_create(&following, &pids, stage);
	if (plan->scheduler_time)
		stage = scheduler_time_create(recording, stage);
	stage = thinner_create(plan, monotonic_ns(), stage);
	if (unsampled_time_is_known(plan))
		stage = unsampled_time_create(plan, recording, stage);
	capture->first_stage =
		rounds_create(&capture->parts, recording, stamp_now_ns(plan->host->clock), stage);
	capture->parts.feed = feed_create(capture->queue, recording, capture->transport.tracer,
					  event_set_may_overlap(capture->events));
	recording->clock = (struct clock_reference){ plan->host->clock.id, clock_ns(CLOCK_REALTIME),
						     stamp_now_ns(plan->host->clock) };
	recording->health.capture = (struct capture_health){ plan->method, plan->gaps,
							     .has_spans = capture->span_timer };
}

struct capture *capture_create(const struct capture_request *request)
{
	struct capture *capture = NEW(struct capture);
	capture->source = (struct source){ .recording = recording_create(),
					   .is_live = true,
					   .next = next_record,
					   .decode_sample = decode_sample,
					   .decoded_side = decoded_side,
					   .destroy = destroy_capture };
	struct recording *recording = capture->source.recording;
	capture->request = *request;
	priority_init(&capture->priority);
	capture->pauser = request->settings->lossless ? target_pauser_create(request->notes) : NULL;
	host_describe(&recording->host, request->command_line);
	cpu_topology_describe(recording);
	if (kernel_has(FEATURE_KERNEL_SIDE))
		kernel_layout_read_host(&capture->kernel, recording);
	return capture;
}

const struct mapping_record *capture_kernel(const struct capture *capture)
{
	return capture->kernel.mappings.items;
}

static struct error *start(struct capture *capture)
{
	const struct capture_request *request = &capture->request;
	struct error *err = NULL;
	if (request->settings->with_guest)
		err = kernel_layout_read_guest(&capture->guest_kernel, request->guest_kallsyms,
					       request->guest_modules);
	if (err || (err = open_events(capture)) || (err = start_readers(capture)))
		return err;
	create_stages(capture);
	struct supervised parts = {
		.transport = &capture->transport,
		.events = capture->events,
		.readers = capture->parts.readers,
		.queue = capture->queue,
		.lane = readers_needed(capture->transport.rings.count),
		.span_timer = capture->span_timer,
		.pauser = capture->pauser,
		.workload = request->workload,
		.signals = request->signals,
		.control = &capture->control,
		.notes = request->notes,
	};
	return supervisor_start(&parts, &capture->parts.supervisor);
}

// Whichever step ran out of descriptors knows only its own need, and the user wants the whole.
static size_t descriptors_needed(const struct capture *capture)
{
	enum { FIXED = 256, FOR_EACH_CPU = 8, OTHER_EVENTS = 3 };
	const struct capture_settings *settings = capture->request.settings;
	SCOPED(vector_release) thread_vector threads = { 0 };
	SCOPED(vector_release) u32_vector pids = { 0 };
	if (capture->transport.plan.settings && target_has_tasks(&settings->target))
		transport_list_processes(&capture->transport, &pids);
	vector_for_each(pid, &pids)
		process_list_threads((int32_t)*pid, &threads);
	size_t events =
		capture->request.events->count * (1 + settings->thread_counts) + OTHER_EVENTS;
	size_t places = 2 + threads.count + settings->target.cgroups.count;
	return FIXED +
	       (FOR_EACH_CPU + events * places) * capture->source.recording->host.cpus_online;
}

struct error *capture_start(struct capture *capture)
{
	// Listing the threads takes a descriptor, which a failed start may not leave.
	int spare_fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	struct error *err = start(capture);
	fd_release(&spare_fd);
	priority_settle(&capture->priority);
	if (!err || !err->hint || !strstr(err->hint, "ulimit -n"))
		return err;
	error_destroy(err);
	return error_hint(
		error_create(0, "the limit on open files is too low"),
		"raise it with 'ulimit -n %zu', as root if need be, or ask for fewer events or threads",
		descriptors_needed(capture));
}

struct source *capture_as_source(struct capture *capture)
{
	return &capture->source;
}

struct syscall_tracer *capture_syscall_tracer(const struct capture *capture)
{
	return capture->syscall_tracer;
}

uint64_t capture_sweep(struct capture *capture)
{
	return supervisor_sweep(capture->parts.supervisor);
}

struct capture_end capture_stop(struct capture *capture)
{
	struct capture_end end = supervisor_stop(capture->parts.supervisor);
	health_sources_read(&capture->parts, &capture->source.recording->health.capture);
	priority_restore(&capture->priority);
	return end;
}
