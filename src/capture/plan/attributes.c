#include "capture/plan/attributes.h"

#include "base/text.h"
#include "base/units.h"
#include "capture/host.h"
#include "unwind/unwind.h"

enum {
	DEFAULT_RATE_HZ = 4000,
	// The kernel's copy fills the rings a hundred times as fast as any other sample.
	COPYING_RATE_HZ = 999,
	// A thread misses half a period on each CPU that it runs on, on average.
	OVERSAMPLED_RATE_HZ = 4000,
	OVERSAMPLED_COPYING_RATE_HZ = 1000,
	LARGEST_COPY = 65528,
	SMALLEST_COPY = 8192,
	COPIES_PER_RING = 16,
};

static struct error *limit_rate(uint64_t *rate_hz, const struct capture_plan *plan,
				struct notes *notes)
{
	const struct capture_settings *settings = plan->settings;
	uint64_t limit = plan->host->max_rate_hz;
	if (*rate_hz > limit && *rate_hz != RATE_MAX && settings->rate_hz) {
		if (settings->strict_rate)
			return error_hint(
				error_create(0, "the kernel allows at most %s samples a second",
					     format_count(limit).text),
				"lower -F, or raise kernel.perf_event_max_sample_rate");
		notes_add(
			notes,
			"sampling %s times a second, as kernel.perf_event_max_sample_rate allows no more",
			format_count(limit).text);
	}
	*rate_hz = MIN(*rate_hz, limit);
	return NULL;
}

static struct error *apply_rate(struct planned_event *planned, const struct event *leader,
				const struct capture_plan *plan, struct notes *notes)
{
	const struct capture_settings *settings = plan->settings;
	struct perf_event_attr *attr = &planned->event.attr;
	bool every_time = attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT;
	if (settings->no_samples || (leader->sample_read && leader != &planned->event)) {
		attr->freq = false;
		attr->sample_period = 0;
	} else if (!(planned->event.chosen & CHOSE_RATE)) {
		attr->freq = !settings->period && (settings->rate_hz || !every_time);
		if (attr->freq)
			attr->sample_freq = settings->rate_hz		      ?:
						    settings->default_rate_hz ?:
										DEFAULT_RATE_HZ;
		else
			attr->sample_period = settings->period ? settings->period : 1;
	}
	// Asked for its period, a software event samples every time, whatever period it was given.
	if (attr->freq || (every_time && attr->sample_period <= 1))
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	else
		attr->sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
	if (!attr->freq)
		return NULL;
	planned->rate_hz = attr->sample_freq;
	struct error *err = limit_rate(&planned->rate_hz, plan, notes);
	attr->sample_freq = planned->rate_hz;
	return err;
}

static void apply_extras(struct event *event, const struct capture_settings *settings)
{
	const struct sample_extras *extras = &settings->extras;
	struct perf_event_attr *attr = &event->attr;
	bool is_tracepoint = attr->type == PERF_TYPE_TRACEPOINT;
	if (!(event->chosen & CHOSE_BRANCHES))
		attr->branch_sample_type = extras->branches;
	attr->sample_regs_intr = extras->interrupt_registers;
	attr->sample_regs_user = extras->user_registers;
	const struct {
		bool wanted;
		uint64_t bits;
	} fields[] = {
		{ true,
		  PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME },
		{ extras->cpu || extras->raw || is_tracepoint || settings->target.cpus.count ||
			  target_is_cpu_wide(&settings->target),
		  PERF_SAMPLE_CPU },
		{ extras->raw || is_tracepoint, PERF_SAMPLE_RAW },
		{ extras->address, PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC },
		{ extras->data_source, PERF_SAMPLE_DATA_SRC },
		{ attr->type == PERF_TYPE_BREAKPOINT, PERF_SAMPLE_ADDR },
		{ extras->physical_address, PERF_SAMPLE_PHYS_ADDR },
		{ extras->data_page_size, PERF_SAMPLE_DATA_PAGE_SIZE },
		{ extras->code_page_size, PERF_SAMPLE_CODE_PAGE_SIZE },
		{ extras->weight, PERF_SAMPLE_WEIGHT },
		{ extras->transaction, PERF_SAMPLE_TRANSACTION },
		{ extras->cgroup, PERF_SAMPLE_CGROUP },
		{ attr->branch_sample_type, PERF_SAMPLE_BRANCH_STACK },
		{ attr->sample_regs_intr, PERF_SAMPLE_REGS_INTR },
		{ attr->sample_regs_user, PERF_SAMPLE_REGS_USER },
	};
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		attr->sample_type |= fields[i].wanted ? fields[i].bits : 0;
}

static void apply_sides(struct event *event, const struct capture_settings *settings)
{
	struct perf_event_attr *attr = &event->attr;
	if (!(event->chosen & CHOSE_PRIVILEGE) && (settings->only_user || settings->only_kernel)) {
		attr->exclude_kernel = settings->only_user;
		attr->exclude_user = settings->only_kernel;
		event->chosen |= CHOSE_PRIVILEGE;
	}
	if (!(event->chosen & CHOSE_SIDE) && settings->with_guest) {
		attr->exclude_guest = false;
		attr->exclude_host = settings->only_guest;
	} else if (!(event->chosen & CHOSE_SIDE) && settings->only_host) {
		attr->exclude_guest = true;
	}
}

static struct stack_settings choose_stacks(const struct event *event,
					   const struct capture_settings *settings)
{
	struct stack_settings stacks = settings->stacks;
	if (event->call_graph)
		stacks.method = text_equal(event->call_graph, "dwarf") ? STACKS_WHOLE :
				text_equal(event->call_graph, "fp")    ? STACKS_FRAME_POINTER :
				text_equal(event->call_graph, "lbr")   ? STACKS_LBR :
									 STACKS_NONE;
	if (event->stack_size)
		stacks.copy_bytes = event->stack_size;
	if (event->attr.sample_max_stack)
		stacks.max_frames = event->attr.sample_max_stack;
	if (settings->only_kernel_stacks && stacks.method == STACKS_WHOLE)
		stacks.method = STACKS_FRAME_POINTER;
	return stacks;
}

static struct error *apply_stacks(struct planned_event *planned, const struct capture_plan *plan)
{
	const struct capture_settings *settings = plan->settings;
	struct perf_event_attr *attr = &planned->event.attr;
	planned->stacks = choose_stacks(&planned->event, settings);
	if (planned->stacks.method == STACKS_NONE)
		return NULL;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->sample_max_stack = planned->stacks.max_frames;
	attr->exclude_callchain_kernel = settings->only_user_stacks || !plan->host->kernel_side;
	attr->exclude_callchain_user =
		settings->only_kernel_stacks || planned->stacks.method == STACKS_WHOLE;
	if (planned->stacks.method == STACKS_WHOLE) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user |= unwind_register_mask(HOST_ARCH);
		attr->sample_stack_user = SMALLEST_COPY;
	} else if (planned->stacks.method == STACKS_LBR) {
		if (plan->host->lacks_lbr)
			return error_hint(
				error_create(
					0,
					"--call-graph lbr needs a processor with last branch records (LBR), and this machine has none"),
				"-g gives whole stacks on any processor");
		attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
					   PERF_SAMPLE_BRANCH_NO_CYCLES |
					   PERF_SAMPLE_BRANCH_NO_FLAGS;
	}
	return NULL;
}

struct error *attributes_apply(struct planned_event *planned, const struct capture_plan *plan,
			       const struct event *leader, struct notes *notes)
{
	const struct capture_settings *settings = plan->settings;
	struct event *event = &planned->event;
	struct perf_event_attr *attr = &event->attr;
	if (event->origin != ORIGIN_KERNEL || event->is_uncore)
		return error_hint(error_create(0, "event '%s' cannot be sampled", event->name),
				  "count it with 'dwell stat'");
	if (attr->write_backward)
		return error_hint(
			error_create(0, "the overwrite term of '%s' is not built", event->name),
			"--overwrite keeps the latest of all events");
	attr->disabled = attr->sample_id_all = attr->use_clockid = true;
	attr->clockid = plan->host->clock.id;
	if (!(event->chosen & CHOSE_INHERIT))
		attr->inherit = !settings->no_inherit && !leader->sample_read;
	attr->read_format = PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_LOST;
	if (leader->sample_read) {
		attr->sample_type |= PERF_SAMPLE_READ;
		attr->read_format = PERF_FORMAT_ID | (leader->group_size ? PERF_FORMAT_GROUP : 0);
		if (settings->extras.running_time)
			attr->read_format |=
				PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	}
	apply_extras(event, settings);
	apply_sides(event, settings);
	struct error *err = apply_rate(planned, leader, plan, notes);
	return err ? err : apply_stacks(planned, plan);
}

static void size_copy(struct planned_event *planned, const struct capture_plan *plan,
		      struct notes *notes)
{
	size_t ring_bytes = plan->ring_bytes;
	size_t asked = planned->stacks.copy_bytes;
	size_t fitting =
		MAX(ring_bytes / COPIES_PER_RING, MIN((size_t)SMALLEST_COPY, ring_bytes / 4));
	size_t bytes = MIN(asked ? MIN(asked, ring_bytes / 2) : fitting, (size_t)LARGEST_COPY);
	planned->event.attr.sample_stack_user = (bytes + 7) & ~(size_t)7;
	if (bytes < (asked ? asked : LARGEST_COPY))
		notes_add(
			notes,
			"stacks are copied up to %s, to fit rings of %s; more locked memory (ulimit -l) or a larger -m allows more",
			format_size(bytes).text, format_size(ring_bytes).text);
}

static void oversample(struct planned_event *planned, const struct host_facts *host,
		       bool copies_stacks)
{
	struct perf_event_attr *attr = &planned->event.attr;
	uint64_t wanted_hz =
		MIN((uint64_t)(copies_stacks ? OVERSAMPLED_COPYING_RATE_HZ : OVERSAMPLED_RATE_HZ),
		    host->max_rate_hz);
	uint64_t factor = MAX(wanted_hz / planned->rate_hz, (uint64_t)1);
	attr->sample_freq = factor * planned->rate_hz;
	if (event_counts_time(&planned->event)) {
		planned->thinning.keep_one_in = factor;
		return;
	}
	planned->thinning.slot_ns = NS_PER_S / planned->rate_hz;
	// Left to find a period itself, the kernel starts every thread at 1.
	if (attr->type == PERF_TYPE_HARDWARE &&
	    (attr->config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES) {
		attr->sample_period = host->cycles_per_second / attr->sample_freq;
		attr->freq = false;
	}
	// And a child that inherits a long period may never reach it. Small samples are cheap
	// enough to take one at every event.
	if (attr->type == PERF_TYPE_SOFTWARE && !copies_stacks) {
		attr->sample_period = 1;
		attr->freq = false;
	}
}

// Programs keep time in round numbers too. A clock in step with one strikes the same moments of its
// loop each time, and never sees the others. So it runs slow by a part that is far from any simple
// fraction, and drifts through the whole loop in about 160 samples.
static void detune_clock(struct perf_event_attr *attr)
{
	const double slowing = 1.00618034;
	attr->sample_period = (uint64_t)(slowing * NS_PER_S / (double)attr->sample_freq);
	attr->freq = false;
}

void attributes_tune(struct planned_event *planned, const struct capture_plan *plan,
		     struct notes *notes)
{
	struct event *event = &planned->event;
	bool copies_stacks = planned->stacks.method == STACKS_WHOLE;
	if (copies_stacks && planned->route != ROUTE_TRACER && planned->route != ROUTE_SYSCALLS) {
		size_copy(planned, plan, notes);
		if (planned->rate_hz && !plan->settings->rate_hz && !(event->chosen & CHOSE_RATE))
			event->attr.sample_freq = planned->rate_hz =
				MIN(planned->rate_hz, (uint64_t)COPYING_RATE_HZ);
	}
	// On a CPU, clocks and hardware counters run steadily enough to keep the rate by
	// themselves.
	bool is_bursty = event->attr.type == PERF_TYPE_TRACEPOINT ||
			 (event->attr.type == PERF_TYPE_SOFTWARE && !event_counts_time(event));
	if (planned->rate_hz && (!planned->per_cpu || is_bursty) &&
	    !(event->attr.sample_type & PERF_SAMPLE_READ))
		oversample(planned, plan->host, copies_stacks);
	if (planned->rate_hz && event_counts_time(event))
		detune_clock(&event->attr);
}

void attributes_copy_stamp(struct perf_event_attr *attr, const struct perf_event_attr *model)
{
	attr->sample_type = model->sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID |
						  PERF_SAMPLE_TIME | PERF_SAMPLE_CPU);
	attr->sample_id_all = attr->use_clockid = true;
	attr->clockid = model->clockid;
}

void attributes_ask_side_records(struct perf_event_attr *attr, const struct capture_plan *plan)
{
	const struct capture_settings *settings = plan->settings;
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = true;
	attr->build_id = plan->host->mmap_build_ids;
	attr->mmap_data = settings->extras.address || settings->extras.data_mappings;
	attr->cgroup = settings->extras.cgroup;
	attr->namespaces = settings->namespace_records;
	attr->ksymbol = !settings->no_bpf_records && plan->host->kernel_side;
}
