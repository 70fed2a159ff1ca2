// The sums that end `sched timehist`: by thread, by CPU and in all.
#include <inttypes.h>
#include <math.h>

#include "base/units.h"
#include "view/sched/sched_text.h"
#include "view/sched/timehist.h"
#include "view/text/put.h"

enum { RULE_LENGTH = 117 };

struct thread_row {
	const struct sched_thread *thread;
	const struct stretch_totals *totals;
};

static int compare_threads(const void *left, const void *right)
{
	const struct thread_row *a = left, *b = right;
	return COMPARE(b->totals->run_ns, a->totals->run_ns) ?:
		       COMPARE(a->thread->index, b->thread->index);
}

static bool shows_waits(const struct timehist_settings *settings)
{
	return settings->state && !settings->history.only_idle;
}

static void put_heading(struct buffer *out, const struct timehist_settings *settings)
{
	bool idle = settings->history.only_idle, waits = shows_waits(settings);
	const char *noun = idle ? "idle" : "run";
	buffer_printf(out, "\n%s summary\n%*s  parent  %9s %7s-time",
		      idle  ? "Idle-time" :
		      waits ? "Wait-time" :
			      "Runtime",
		      TIMEHIST_NAME_WIDTH, "comm", idle ? "sched-out" : "sched-in", noun);
	if (waits)
		buffer_printf(out, "%11s%12s%12s%12s\n", "sleep", "iowait", "preempt", "delay");
	else
		buffer_printf(out, "%*s%s%*s%s%*s%s  stddev  migrations\n", 8 - idle, "min-", noun,
			      9 - idle, "avg-", noun, 9 - idle, "max-", noun);
	buffer_printf(out, "%*s%13s%11s%12s%12s%s\n", TIMEHIST_NAME_WIDTH + 19, "(count)", "(msec)",
		      "(msec)", "(msec)", "(msec)", waits ? "       (msec)" : "       %");
	put_repeated(out, '-', RULE_LENGTH);
	buffer_put_u8(out, '\n');
}

// The standard error of the average run, as a percentage of it.
static double relative_error(const struct stretch_totals *totals)
{
	double count = (double)totals->count, average = (double)totals->run_ns / count;
	if (count < 2 || !totals->run_ns)
		return 0;
	double variance = (totals->run_squares - count * average * average) / (count - 1);
	return 100 * sqrt(MAX(variance, 0) / count) / average;
}

static void put_thread(struct buffer *out, const struct thread_row *row, bool waits)
{
	const struct stretch_totals *totals = row->totals;
	put_sched_thread(out, row->thread, TIMEHIST_NAME_WIDTH);
	buffer_printf(out, "   %5d  %9" PRIu64, row->thread->parent_pid, totals->count);
	put_milliseconds(out, totals->run_ns, 13);
	put_milliseconds(out, waits ? totals->sleep_ns : totals->shortest_ns, 11);
	put_milliseconds(out, waits ? totals->uninterruptible_ns : totals->run_ns / totals->count,
			 12);
	put_milliseconds(out, waits ? totals->preempted_ns : totals->longest_ns, 12);
	if (waits)
		put_milliseconds(out, totals->delay_ns, 12);
	else
		buffer_printf(out, "   %5.2f   %5" PRIu64, relative_error(totals),
			      totals->migrations);
	buffer_put_u8(out, '\n');
}

static void put_idle_times(struct buffer *out, const struct history *history)
{
	buffer_put_text(out, "\nIdle stats:\n");
	for (size_t cpu = 0; cpu < history->cpus.count; cpu++) {
		const struct stretch_totals *idle = &history->cpus.items[cpu].idle.totals;
		if (!idle->count)
			continue;
		buffer_printf(out, "    CPU %2zu idle for ", cpu);
		put_milliseconds(out, idle->run_ns, 10);
		buffer_printf(out, "  msec  (%6.2f%%)\n",
			      percent_of(idle->run_ns, history->last_ns - history->first_ns));
	}
}

static int compare_idle_stacks(const void *left, const void *right)
{
	const struct idle_stack *a = left, *b = right;
	return COMPARE(a->cpu, b->cpu)		       ?:
		       COMPARE(b->idle_ns, a->idle_ns) ?:
							 COMPARE(a->text, b->text);
}

static void put_idle_stacks(struct buffer *out, struct timehist *timehist)
{
	vector_sort(&timehist->idle_stacks, compare_idle_stacks);
	buffer_put_text(out, "\nIdle stats by callchain:");
	vector_for_each(stack, &timehist->idle_stacks) {
		if (stack == timehist->idle_stacks.items || stack[-1].cpu != stack->cpu) {
			buffer_printf(out, "\n  CPU %2u:", stack->cpu);
			put_milliseconds(
				out, timehist->history.cpus.items[stack->cpu].idle.totals.run_ns,
				10);
			buffer_put_text(
				out,
				"  msec\n  Idle time (msec)     Count  Callchains\n  ----------------  --------  ");
			put_repeated(out, '-', 50);
			buffer_put_u8(out, '\n');
		}
		put_milliseconds(out, stack->idle_ns, 18);
		buffer_printf(out, "  %8" PRIu64 "  %s\n", stack->count,
			      timehist->stack_texts.strings.items[stack->text]);
	}
}

void timehist_put_summary(struct timehist *timehist)
{
	const struct history *history = &timehist->history;
	struct buffer *out = &timehist->text;
	SCOPED(vector_release) VECTOR(struct thread_row) rows = { 0 };
	for (size_t i = 0; i < history->threads.count; i++)
		if (history->threads.items[i].totals.count)
			vector_push(&rows,
				    (struct thread_row){ history->trace.threads.items[i],
							 &history->threads.items[i].totals });
	vector_sort(&rows, compare_threads);

	put_heading(out, timehist->settings);
	uint64_t switches = 0, run_ns = 0;
	vector_for_each(row, &rows) {
		put_thread(out, row, shows_waits(timehist->settings));
		switches += row->totals->count;
		run_ns += row->totals->run_ns;
	}
	put_idle_times(out, history);
	if (timehist->idle_stacks.count)
		put_idle_stacks(out, timehist);
	vector_for_each(cpu, &history->cpus)
		switches += cpu->idle.totals.count;
	buffer_printf(out, "\n%32s: %zu\n", "Total number of unique tasks", rows.count);
	buffer_printf(out, "Total number of context switches: %" PRIu64 "\n%32s: ", switches,
		      "Total run time (msec)");
	put_milliseconds(out, run_ns, 0);
	buffer_printf(out, "\n%32s: ", "Total scheduling time (msec)");
	put_milliseconds(out, history->last_ns - history->first_ns, 0);
	buffer_printf(out, "  (x %u)\n", history->trace.cpu_count);
}
