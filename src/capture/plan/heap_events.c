#include "capture/plan/heap_events.h"

#include <linux/hw_breakpoint.h>

#include "base/text.h"
#include "capture/heap/abi.h"
#include "capture/heap/reports.h"
#include "capture/plan/attributes.h"
#include "format/heap.h"
#include "unwind/unwind.h"

// Primes, which keep step with few loops. Without BPF, each sample costs a large copy.
enum { FAULTS_PER_SAMPLE = 13, FAULTS_PER_COPIED_SAMPLE = 61 };

struct error *heap_events_check_name(const struct event *event)
{
	if (!text_equal(event->name, HEAP_ALLOC_NAME) && !text_equal(event->name, HEAP_LIVE_NAME))
		return NULL;
	return error_hint(error_create(0, "'%s' is the name of an event of --heap", event->name),
			  "choose another name");
}

static struct planned_event plan_event(const struct capture_plan *plan, const char *name,
				       size_t index)
{
	const struct capture_settings *settings = plan->settings;
	struct planned_event planned = {
		.event = { .name = (char *)name,
			   .attr = { .type = PERF_TYPE_SOFTWARE,
				     .size = sizeof(struct perf_event_attr),
				     .sample_period = 1,
				     .read_format = PERF_FORMAT_ID |
						    PERF_FORMAT_TOTAL_TIME_RUNNING |
						    PERF_FORMAT_LOST,
				     .exclude_kernel = !plan->host->kernel_side,
				     .exclude_hv = true },
			   .chosen = CHOSE_PRIVILEGE | CHOSE_NAME,
			   .leader = index,
			   .merged_into = index },
		.per_cpu = plan->uses_tracer || target_is_cpu_wide(&settings->target),
		.route = plan->uses_tracer ? ROUTE_HEAP : ROUTE_RING,
		.is_for_heap = true,
	};
	struct perf_event_attr *attr = &planned.event.attr;
	attr->inherit = !planned.per_cpu && !settings->no_inherit;
	attributes_copy_stamp(attr, &plan->events.items[0].event.attr);
	attr->sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_ADDR |
			     (settings->extras.cgroup ? PERF_SAMPLE_CGROUP : 0);
	return planned;
}

static void ask_for_report(struct perf_event_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_REGS_USER;
	for (size_t i = 0; i < HEAP_REPORT_REGISTER_COUNT; i++)
		attr->sample_regs_user |= UINT64_C(1) << HEAP_REPORT_REGISTERS[i];
}

static void watch(struct perf_event_attr *attr, uint64_t address)
{
	attr->type = PERF_TYPE_BREAKPOINT;
	attr->bp_type = HW_BREAKPOINT_W;
	attr->bp_addr = address;
	attr->bp_len = HW_BREAKPOINT_LEN_1;
	attr->exclude_kernel = true;
	ask_for_report(attr);
}

static uint64_t faults_per_sample(const struct capture_plan *plan)
{
	uint64_t interval = plan->settings->heap.interval;
	return interval		 ? MAX(interval / (uint64_t)getpagesize(), (uint64_t)1) :
	       plan->uses_tracer ? FAULTS_PER_SAMPLE :
				   FAULTS_PER_COPIED_SAMPLE;
}

static enum heap_method choose_method(const struct capture_plan *plan)
{
	if (!plan->settings->heap.library)
		return HEAP_RESIDENT;
	return plan->uses_tracer	   ? HEAP_FAULTS :
	       plan->host->has_watchpoints ? HEAP_WATCHPOINTS :
					     HEAP_RESIDENT;
}

void heap_events_plan(struct capture_plan *plan)
{
	struct planned_event alloc = plan_event(plan, HEAP_ALLOC_NAME, plan->events.count);
	struct planned_event live = plan_event(plan, HEAP_LIVE_NAME, plan->events.count + 1);
	if (!plan->uses_tracer) {
		alloc.stacks =
			(struct stack_settings){ STACKS_WHOLE, plan->settings->stacks.copy_bytes };
		alloc.event.attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		alloc.event.attr.sample_regs_user = unwind_register_mask(HOST_ARCH);
	}
	// A free that went unseen during a pause would leave its block live for good.
	live.never_pauses = true;
	plan->heap_method = choose_method(plan);
	if (plan->heap_method == HEAP_FAULTS) {
		alloc.event.attr.config = PERF_COUNT_SW_PAGE_FAULTS;
		alloc.event.attr.exclude_user = true; // Most faults then never reach the program.
		alloc.never_pauses = true; // It has the frees too, and its program knows of pauses.
		live.event.attr.config = PERF_COUNT_SW_DUMMY;
		live.route = ROUTE_RING;
	} else if (plan->heap_method == HEAP_WATCHPOINTS) {
		watch(&alloc.event.attr, HEAP_WATCHED_ADDRESS);
		watch(&live.event.attr, HEAP_WATCHED_ADDRESS + HEAP_STACKLESS_OFFSET);
	} else {
		alloc.event.attr.config = PERF_COUNT_SW_PAGE_FAULTS;
		alloc.event.attr.sample_period = faults_per_sample(plan);
		live.event.attr.config = PERF_COUNT_SW_PAGE_FAULTS_MIN;
		if (plan->host->has_page_sizes)
			live.event.attr.sample_type |= PERF_SAMPLE_DATA_PAGE_SIZE;
	}
	vector_push(&plan->events, alloc);
	vector_push(&plan->events, live);
}
