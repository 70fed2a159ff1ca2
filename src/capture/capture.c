#include "capture/capture.h"

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/host.h"
#include "capture/stages/feed.h"
#include "capture/stages/follower.h"
#include "capture/stages/switch_waits.h"
#include "capture/stages/thread_counts.h"
#include "capture/target/describe.h"
#include "capture/target/kernel_layout.h"
#include "capture/transport/priority.h"
#include "kernel/system/features.h"

enum {
	DRAIN_INTERVAL_MS = 50,
	// Stacks of waits and command lines are then read from outside, before they are gone.
	WATCHFUL_DRAIN_INTERVAL_MS = 10,
	// A busy capture drains far more often, and each round costs the sink a write.
	SHORTEST_ROUND_MS = 40,
};

struct capture {
	struct source source;
	struct capture_request request;
	struct kernel_layout kernel, guest_kernel;
	struct plan plan;
	struct control control;
	struct event_set *events;
	struct queue *queue;
	struct readers *readers;
	struct target_pauser *pauser;
	struct supervisor *supervisor;
	int earlier_nice;

	struct feed *feed;
	struct thinner *thinner;
	struct follower *follower;
	struct switch_waits *switch_waits;
	struct thread_counts thread_counts;
	struct outbox outbox;
	struct item item; // The latest to leave the thinner.
	bool item_is_due; // It follows what is in the outbox.
	struct item wait;
	const struct item *handed_out;
	bool time_runs;
	uint64_t next_round_ns;
	uint64_t own_losses; // Those that no record of the kernel's tells of.
};

static void update_health(struct capture *capture)
{
	struct supervisor_totals totals = supervisor_totals(capture->supervisor);
	const struct feed_totals *told = feed_totals(capture->feed);
	struct dropped dropped = readers_dropped(capture->readers);
	struct capture_health *health = &capture->source.recording->health.capture;
	// The kernel tells of a loss only with the next record that fits, so its count is asked
	// too. That includes a clock's missed ticks, which are no loss: the next sample has their
	// weight.
	uint64_t counted = dropped.ring_was_full ? totals.events.lost_samples : 0;
	health->lost_samples =
		MAX(told->lost_samples, counted) + totals.tracer.lost_samples + dropped.samples;
	health->lost_side_records = MAX(told->lost_side_records, totals.events.lost_side_records) +
				    totals.tracer.lost_side_records + dropped.side_records;
	health->throttled_ns = told->throttled_ns;
	health->thinned_samples = totals.tracer.thinned_samples;
	health->cpu_counted_ns = totals.events.cpu_ns ? totals.events.cpu_ns : totals.tracer.cpu_ns;
	health->held_ns = totals.held_ns;
	health->paused_ns = totals.paused_ns;
	health->duration_ns = totals.duration_ns;
}

// Other readers of the file know of loss only by the kernel's kind of record.
static void announce_own_losses(struct capture *capture)
{
	const struct recording *recording = capture->source.recording;
	uint64_t losses = readers_dropped(capture->readers).samples +
			  supervisor_totals(capture->supervisor).tracer.lost_samples;
	if (losses == capture->own_losses)
		return;
	const u64_vector *ids = &recording->events.items[0]->ids;
	struct lost_record lost = { ids->count ? ids->items[0] : 0, losses - capture->own_losses };
	outbox_put(&capture->outbox, -1, -1,
		   (struct side_record){ .type = PERF_RECORD_LOST, .lost = lost });
	capture->own_losses = losses;
}

static void end_round(struct capture *capture)
{
	struct capture_health *health = &capture->source.recording->health.capture;
	uint64_t lost_before = health->lost_side_records;
	update_health(capture);
	announce_own_losses(capture);
	if (health->lost_side_records > lost_before) {
		follower_doubt_all(capture->follower);
		health->gaps |= GAP_MAPPINGS_REREAD;
		notes_add(
			capture->request.notes,
			"records of mappings and new tasks were lost, so /proc is read again; processes that have exited may lack names");
	}
}

// Whether the item is handed out itself. What it gives rise to goes before it.
static bool take_in(struct capture *capture, const struct item *item)
{
	capture->outbox.time_ns = MAX(capture->outbox.time_ns, item->record.time_ns);
	if (!follower_admit(capture->follower, item))
		return false;
	if (capture->switch_waits)
		switch_waits_put(capture->switch_waits, item);
	switch (item->record.type) {
	case RECORD_FINISHED_ROUND:
		if (item->record.time_ns < capture->next_round_ns)
			return false;
		capture->next_round_ns = item->record.time_ns + SHORTEST_ROUND_MS * NS_PER_MS;
		end_round(capture);
		return true;
	case PERF_RECORD_READ:
		thread_counts_note(&capture->thread_counts, &item->record);
		return true;
	case RECORD_END:
		end_round(capture);
		thread_counts_finish(&capture->thread_counts, capture->events, &capture->outbox);
		return true;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return capture->plan.settings->switch_records && capture->time_runs;
	case RECORD_COMMAND_LINE:
		outbox_put(&capture->outbox, item->side.command_line.pid,
			   item->side.command_line.pid, item->side);
		return false;
	case RECORD_TIME_RUNS:
	case RECORD_TIME_STOPS:
		capture->time_runs = item->record.type == RECORD_TIME_RUNS;
		return false;
	default:
		return item->record.type < RECORD_PRIVATE;
	}
}

static struct error *next_thinned(struct capture *capture, struct item *out)
{
	while (!thinner_take(capture->thinner, out)) {
		struct error *err = feed_next(capture->feed, out);
		if (err || thinner_put(capture->thinner, out))
			return err;
	}
	return NULL;
}

static struct error *next_record(struct source *source, struct record *out)
{
	struct capture *capture = CONTAINER_OF(source, struct capture, source);
	while (!outbox_take(&capture->outbox, out)) {
		bool has_wait = capture->switch_waits &&
				switch_waits_take(capture->switch_waits, &capture->wait);
		if (has_wait || capture->item_is_due) {
			capture->handed_out = has_wait ? &capture->wait : &capture->item;
			*out = capture->handed_out->record;
			capture->item_is_due &= has_wait || out->type == RECORD_END;
			break;
		}
		struct error *err = next_thinned(capture, &capture->item);
		if (err)
			return err;
		capture->item_is_due = take_in(capture, &capture->item);
	}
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

static void destroy_capture(struct source *source)
{
	struct capture *capture = CONTAINER_OF(source, struct capture, source);
	supervisor_destroy(capture->supervisor);
	readers_destroy(capture->readers);
	event_set_destroy(capture->events);
	outbox_deinit(&capture->outbox);
	thread_counts_deinit(&capture->thread_counts);
	switch_waits_destroy(capture->switch_waits);
	follower_destroy(capture->follower);
	target_pauser_destroy(capture->pauser);
	thinner_destroy(capture->thinner);
	feed_destroy(capture->feed);
	plan_deinit(&capture->plan); // Before the queue: the tracer holds chunks.
	queue_destroy(capture->queue);
	control_close(&capture->control);
	kernel_layout_deinit(&capture->kernel);
	kernel_layout_deinit(&capture->guest_kernel);
	recording_destroy(source->recording);
	priority_restore(capture->earlier_nice);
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

static struct error *open_events(struct capture *capture)
{
	const struct capture_request *request = &capture->request;
	const struct capture_settings *settings = request->settings;
	const struct target *target = &settings->target;
	bool is_own_target = !target_has_tasks(target) && !target_is_cpu_wide(target);
	int32_t command_pid = is_own_target ? workload_pid(request->workload) : 0;
	struct error *err = settings->lossless ? check_lossless(target, command_pid) : NULL;
	if (!err && settings->control)
		err = control_open(&capture->control, settings->control);
	if (!err)
		err = plan_init(&capture->plan, settings, request->events, command_pid,
				request->notes);
	if (!err)
		err = event_set_open(&capture->plan, capture->source.recording, request->notes,
				     &capture->events);
	if (!err)
		warn_of_idle_events(request->events, request->notes);
	return err;
}

static struct error *start_readers(struct capture *capture)
{
	struct plan *plan = &capture->plan;
	unsigned lane_count = readers_needed(plan->rings.count) + 1;
	struct error *err = queue_create(plan->queue_bytes, lane_count, plan->settings->lossless,
					 &capture->queue);
	struct reader_settings readers = {
		.plan = plan,
		.queue = capture->queue,
		.recording = capture->source.recording,
		.interval_ms =
			plan->waits_from_switches ? WATCHFUL_DRAIN_INTERVAL_MS : DRAIN_INTERVAL_MS,
	};
	return err ? err : readers_start(&readers, &capture->readers);
}

static bool samples_kernel(const struct capture *capture)
{
	vector_for_each(event, &capture->source.recording->events)
		if (event_is_wait(*event) ? !capture->plan.waits_from_switches :
					    !(*event)->attr.exclude_kernel)
			return true;
	return false;
}

// Side records are flowing by now, so nothing can change unseen between this and the first sample.
static void describe_present(struct capture *capture)
{
	const struct capture_settings *settings = capture->request.settings;
	struct outbox *outbox = &capture->outbox;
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
	capture->follower = follower_create(&capture->plan, outbox, capture->pauser);
}

static void create_stages(struct capture *capture)
{
	const struct plan *plan = &capture->plan;
	struct recording *recording = capture->source.recording;
	recording->health.capture = (struct capture_health){ plan->method, plan->gaps };
	capture->feed = feed_create(capture->queue, recording, plan->tracer,
				    event_set_may_overlap(capture->events));
	SCOPED(vector_release) VECTOR(struct thinning) thinnings = { 0 };
	vector_for_each(planned, &plan->events)
		vector_push(&thinnings, planned->thinning);
	capture->thinner = thinner_create(thinnings.items, thinnings.count, monotonic_ns());
	capture->next_round_ns = stamp_now_ns(plan->clock);
	recording->clock = (struct clock_reference){ plan->clock.id, clock_ns(CLOCK_REALTIME),
						     stamp_now_ns(plan->clock) };
	if (plan->waits_from_switches)
		capture->switch_waits = switch_waits_create(plan, *vector_last(&recording->events));
}

struct capture *capture_create(const struct capture_request *request)
{
	struct capture *capture = NEW(struct capture);
	capture->source = (struct source){ .recording = recording_create(),
					   .is_live = true,
					   .next = next_record,
					   .decode_sample = decode_sample,
					   .destroy = destroy_capture };
	struct recording *recording = capture->source.recording;
	capture->outbox.recording = recording;
	capture->request = *request;
	capture->earlier_nice = priority_raise();
	capture->pauser = request->settings->lossless ? target_pauser_create(request->notes) : NULL;
	host_describe(&recording->host, request->command_line);
	if (kernel_has(FEATURE_KERNEL_SIDE))
		kernel_layout_read_host(&capture->kernel, recording);
	return capture;
}

const struct mapping_record *capture_kernel(const struct capture *capture)
{
	return capture->kernel.mappings.items;
}

struct error *capture_start(struct capture *capture)
{
	const struct capture_request *request = &capture->request;
	struct error *err = NULL;
	if (request->settings->with_guest)
		err = kernel_layout_read_guest(&capture->guest_kernel, request->guest_kallsyms,
					       request->guest_modules);
	if (err || (err = open_events(capture)) || (err = start_readers(capture)))
		return err;
	describe_present(capture);
	create_stages(capture);
	struct supervised parts = {
		.plan = &capture->plan,
		.events = capture->events,
		.readers = capture->readers,
		.queue = capture->queue,
		.lane = readers_needed(capture->plan.rings.count),
		.pauser = capture->pauser,
		.workload = request->workload,
		.signals = request->signals,
		.control = &capture->control,
		.notes = request->notes,
	};
	return supervisor_start(&parts, &capture->supervisor);
}

struct source *capture_as_source(struct capture *capture)
{
	return &capture->source;
}

uint64_t capture_sweep(struct capture *capture)
{
	return supervisor_sweep(capture->supervisor);
}

struct capture_end capture_stop(struct capture *capture)
{
	struct capture_end end = supervisor_stop(capture->supervisor);
	update_health(capture);
	priority_restore(capture->earlier_nice);
	return end;
}
