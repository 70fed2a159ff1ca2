#include "stream/tally.h"

#include "base/units.h"

void tally_deinit(struct tally *tally)
{
	throttles_deinit(&tally->throttles);
}

// The CPU time that a sample stands for; 0 if its event does not tell.
static uint64_t cpu_time_ns(const struct sample *sample)
{
	const struct perf_event_attr *attr = &sample->event->attr;
	if (event_is_clock(sample->event))
		return sample->period;
	bool is_cycles = attr->type == PERF_TYPE_HARDWARE &&
			 (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES;
	return is_cycles && attr->freq && attr->sample_freq ? NS_PER_S / attr->sample_freq : 0;
}

// On hybrid CPUs each kind of core has a cycles event of its own, and together they count once.
static bool counts_as_time(struct tally *tally, const struct event_desc *event)
{
	if (!tally->timing_event)
		tally->timing_event = event;
	return event == tally->timing_event ||
	       (event->attr.config >> 32 && tally->timing_event->attr.config >> 32);
}

void tally_sample(struct tally *tally, const struct sample *sample)
{
	struct health *health = &tally->recording->health;
	uint64_t time_ns = sample->task.pid ? cpu_time_ns(sample) : 0;
	if (time_ns && counts_as_time(tally, sample->event))
		*(sample->fields->ip == UNSAMPLED_IP || sample->fields->ip == TOO_BRIEF_IP ?
			  &health->cpu_unsampled_ns :
			  &health->cpu_sampled_ns) += time_ns;
	if (sample->repeats_record)
		return;
	health->samples++;
	health->language_ends[sample->fields->stack.language_end]++;
	const struct stack *stack = &sample->stack;
	if (stack->end != STACK_WHOLE ||
	    (stack->depth && stack->frames[stack->depth - 1].cpumode == PERF_RECORD_MISC_USER))
		health->stack_ends[stack->end]++;
}

void tally_record(struct tally *tally, const struct side_record *side)
{
	struct health *health = &tally->recording->health;
	switch (side->type) {
	case PERF_RECORD_LOST:
		health->lost_chunks++;
		tally->lost_in_rings += side->lost.count;
		break;
	case PERF_RECORD_LOST_SAMPLES:
		tally->lost_by_events += side->lost.count;
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		throttles_add(&tally->throttles, side);
		health->throttles += side->type == PERF_RECORD_THROTTLE;
		health->throttled_ns = tally->throttles.total_ns;
		return;
	default:
		return;
	}
	// perf ends a file with each event's own count of what the rings lost: the same samples
	// again.
	health->lost_records = MAX(tally->lost_in_rings, tally->lost_by_events);
}
