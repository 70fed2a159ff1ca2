#include "capture/cost/governor.h"

#include "capture/cost/interrupt_cost.h"

enum {
	SHORTEST_STEP_MS = 400,
	LOWEST_RATE_HZ = 20,
	INTERRUPTS_WORTH_TIMING = 100, // Timing them would cost more than so many do.
	MOST_TIMINGS = 3, // A busy host can make one of them several times too long.
	// A long capture halves its rate after so many samples, and again after each half as many.
	PLENTY_OF_SAMPLES = 96 * 1024,
	MOST_HALVINGS = 5,
};

static void time_interrupts(struct governor *governor)
{
	uint64_t interrupt_ns = interrupt_cost_measure_ns();
	if (!governor->timings++ || interrupt_ns < governor->interrupt_ns)
		governor->interrupt_ns = interrupt_ns;
}

static void set_pace(struct governor *governor, uint32_t for_cost, uint32_t for_length)
{
	const struct planned_event *clock = plan_traced_clock(governor->plan);
	uint32_t most = MAX(clock->rate_hz / LOWEST_RATE_HZ, (uint64_t)1);
	governor->cost_factor = MIN(for_cost, most);
	uint32_t factor = MIN(MAX(for_cost, for_length), most);
	uint64_t period_ns = factor * clock->event.attr.sample_period;
	if (factor != governor->factor)
		event_set_change_period(governor->events, period_ns);
	governor->factor = factor;
	tracer_set_pace(governor->tracer,
			(struct tracer_pace){ period_ns, factor, governor->cost_factor });
	if (factor > 1)
		governor->cost.lowest_rate_hz =
			MIN(governor->cost.lowest_rate_hz ?: UINT64_MAX, clock->rate_hz / factor);
}

void governor_init(struct governor *governor, const struct transport *transport,
		   struct event_set *events)
{
	const struct capture_plan *plan = &transport->plan;
	const struct planned_event *clock = plan_traced_clock(plan);
	double limit = plan->settings->max_overhead;
	*governor = (struct governor){ plan, transport->tracer, events, .factor = 1 };
	governor->cost.limit_ppm = (uint64_t)(limit * 1e6);
	uint32_t factor = 1;
	if (limit) {
		time_interrupts(governor);
		factor = slowdown_at_start(limit, clock->event.attr.sample_period,
					   governor->interrupt_ns);
	}
	if (clock)
		set_pace(governor, factor, 1);
	governor->start_ns = monotonic_ns();
	governor->start_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

static uint32_t slowdown_for_cost(struct governor *governor, const struct tracer_counts *counts)
{
	const struct spending before = governor->spent;
	const struct spending total = {
		.elapsed_ns = monotonic_ns() - governor->start_ns,
		.target_ns = counts->cpu_ns ?: counts->clock_ns,
		.fixed_ns = counts->hooks_ns,
		.adjustable_ns = capture_cost_ns(&governor->cost) - counts->hooks_ns,
	};
	const struct spending recent = { total.elapsed_ns - before.elapsed_ns,
					 total.target_ns - before.target_ns,
					 total.fixed_ns - before.fixed_ns,
					 total.adjustable_ns - before.adjustable_ns };
	double limit = governor->plan->settings->max_overhead;
	if (!limit || recent.elapsed_ns < SHORTEST_STEP_MS * NS_PER_MS)
		return governor->cost_factor;
	governor->spent = total;
	return slowdown_next(governor->cost_factor, limit, recent, total);
}

static uint32_t slowdown_for_length(const struct governor *governor, uint64_t samples)
{
	const struct capture_settings *settings = governor->plan->settings;
	bool rate_was_asked =
		settings->rate_hz || plan_traced_clock(governor->plan)->event.chosen & CHOSE_RATE;
	if (!settings->slows_when_long || rate_was_asked || settings->lossless ||
	    samples < PLENTY_OF_SAMPLES)
		return 1;
	return 1U << MIN(samples / (PLENTY_OF_SAMPLES / 2) - 1, (uint64_t)MOST_HALVINGS);
}

void governor_update(struct governor *governor, const struct tracer_counts *counts)
{
	if (governor->timings < MOST_TIMINGS &&
	    counts->interrupts >= (governor->timings + 1) * (uint64_t)INTERRUPTS_WORTH_TIMING)
		time_interrupts(governor);
	struct capture_cost *cost = &governor->cost;
	cost->recorder_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - governor->start_cpu_ns;
	cost->hooks_ns = counts->hooks_ns;
	cost->stacks_ns = counts->entries_ns;
	// A running total, which may not fall.
	cost->interrupts_ns = MAX(cost->interrupts_ns, counts->interrupts * governor->interrupt_ns);
	if (counts->highest_threshold_ns > plan_wait_threshold_ns(governor->plan))
		cost->highest_threshold_ns = counts->highest_threshold_ns;
	if (plan_traced_clock(governor->plan))
		set_pace(governor, slowdown_for_cost(governor, counts),
			 slowdown_for_length(governor, counts->interrupts + counts->waits));
}
