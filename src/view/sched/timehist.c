#include "view/sched/timehist.h"

#include "base/text.h"
#include "format/tracing/tracepoint.h"
#include "view/report/report.h"
#include "view/sched/sched_text.h"
#include "view/script/frame_text.h"
#include "view/text/put.h"
#include "view/text/terminal.h"

enum { TIME_WIDTH = 15, PRIORITY_WIDTH = 8, FIGURE_WIDTH = 9, NEXT_WIDTH = 30 };
enum {
	SCHEDULER_FRAMES = 2
}; // As in perf, --max-stack allows so many more, for those that are hidden.

static void put_heading_line(struct timehist *timehist, size_t line)
{
	const struct timehist_settings *settings = timehist->settings;
	const struct {
		bool shown;
		int width;
		const char *lines[2];
	} columns[] = {
		{ true, -TIMEHIST_NAME_WIDTH, { "task name", "[tid/pid]" } },
		{ settings->priority, -PRIORITY_WIDTH, { "prio", "" } },
		{ true, FIGURE_WIDTH, { "wait time", "(msec)" } },
		{ true, FIGURE_WIDTH, { "sch delay", "(msec)" } },
		{ true, FIGURE_WIDTH, { "run time", "(msec)" } },
		{ settings->before_migration, FIGURE_WIDTH, { "pre-mig time", "(msec)" } },
		{ settings->state, 5, { "state", NULL } },
	};
	struct buffer *out = &timehist->text;
	bool is_rule = line == 2;
	if (is_rule)
		buffer_put_text(out, "--------------- ------");
	else
		buffer_printf(out, "%*s %6s", TIME_WIDTH, line ? "" : "time", line ? "" : "cpu");
	buffer_put_text(out, timehist->marked_cpus ? "  " : "");
	for (uint32_t cpu = 0; cpu < timehist->marked_cpus; cpu++)
		buffer_put_u8(out, is_rule ? '-' : line ? ' ' : "0123456789abcdef"[cpu % 16]);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
		if (!columns[i].shown || (!is_rule && !columns[i].lines[line]))
			continue;
		buffer_put_text(out, "  ");
		if (is_rule)
			put_repeated(out, '-', abs(columns[i].width));
		else
			put_name(out, columns[i].lines[line], columns[i].width);
	}
	buffer_put_u8(out, '\n');
}

static void put_time_and_cpu(struct timehist *timehist, uint64_t time_ns, uint32_t cpu, char mark)
{
	struct buffer *out = &timehist->text;
	put_seconds(out, time_ns, TIME_WIDTH);
	buffer_put_text(out, " [");
	put_zero_padded(out, cpu, 4);
	buffer_put_text(out, timehist->marked_cpus ? "]  " : "]");
	for (uint32_t each = 0; each < timehist->marked_cpus; each++)
		buffer_put_u8(out, each == cpu ? mark : ' ');
	buffer_put_text(out, "  ");
}

static bool is_scheduler(const struct frame *frame)
{
	static const char *const names[] = { "schedule", "__schedule", "preempt_schedule" };
	const struct symbol *symbol =
		frame_kind(frame) == FRAME_KERNEL ? frame_symbol(frame) : NULL;
	for (size_t i = 0; symbol && i < ARRAY_SIZE(names); i++)
		if (text_equal(symbol->name, names[i]))
			return true;
	return false;
}

static void put_stack(struct buffer *out, const struct stack *stack, uint64_t max_frames)
{
	size_t shown = 0, most = max_frames ? max_frames + SCHEDULER_FRAMES : SIZE_MAX;
	for (size_t i = 0; i < MIN(stack->depth, most); i++) {
		if (is_scheduler(&stack->frames[i]))
			continue;
		buffer_put_text(out, shown++ ? " <- " : "");
		frame_put_function(out, &stack->frames[i], false);
	}
	if (shown && stack->depth < most && stack->end != STACK_WHOLE)
		buffer_put_text(out, " <- " TRUNCATED_NAME);
}

static void put_figure(struct buffer *out, uint64_t time_ns)
{
	put_milliseconds(out, time_ns, FIGURE_WIDTH + 1);
	buffer_put_u8(out, ' ');
}

static void put_stretch(struct timehist *timehist, const struct sched_event *event,
			struct stretch stretch)
{
	const struct timehist_settings *settings = timehist->settings;
	struct buffer *out = &timehist->text;
	bool idle = !event->thread->tid;
	put_time_and_cpu(timehist, stretch.end_ns, event->cpu, idle ? 'i' : 's');
	if (idle)
		put_name(out, "<idle>", -TIMEHIST_NAME_WIDTH);
	else
		put_sched_thread(out, event->thread, -TIMEHIST_NAME_WIDTH);
	buffer_put_u8(out, ' ');
	if (settings->priority)
		buffer_printf(out, " %-*d ", PRIORITY_WIDTH, sched_event_details(event).priority);
	// As in perf, which forgets a thread at its exit record. The summary has this wait too.
	if (stretch.has_exit)
		stretch.wait_ns = stretch.delay_ns = stretch.before_migration_ns = 0;
	put_figure(out, stretch.wait_ns);
	put_figure(out, stretch.delay_ns);
	put_figure(out, stretch.run_ns);
	if (settings->before_migration)
		put_figure(out, stretch.before_migration_ns);
	if (settings->state)
		buffer_printf(out, " %5c ", idle ? 'I' : event->state);
	if (settings->next) {
		size_t start = out->size + 1;
		buffer_put_text(out, " next: ");
		put_name(out, sched_event_details(event).next_comm, 0);
		buffer_printf(out, "[%d]", event->other->tid);
		put_padding(out, start, NEXT_WIDTH);
	} else if (settings->wakeups) {
		put_repeated(out, ' ', NEXT_WIDTH + 2);
	}
	if (timehist->has_stacks && !idle) {
		buffer_put_text(out, "   ");
		put_stack(out, &event->sample->stack, settings->max_frames);
	}
	buffer_put_u8(out, '\n');
}

static void put_wakeup_or_migration(struct timehist *timehist, const struct sched_event *event)
{
	const struct timehist_settings *settings = timehist->settings;
	struct buffer *out = &timehist->text;
	bool moved = event->kind == ON_MIGRATION;
	put_time_and_cpu(timehist, event->time_ns, event->cpu, moved ? 'm' : ' ');
	put_sched_thread(out, event->other, -TIMEHIST_NAME_WIDTH);
	put_repeated(out, ' ',
		     (3 + settings->before_migration) * (FIGURE_WIDTH + 2) +
			     settings->priority * (PRIORITY_WIDTH + 2) + 2);
	buffer_put_text(out, moved ? "migrated: " : "awakened: ");
	put_sched_thread(out, event->thread, 0);
	if (moved) {
		struct sched_details details = sched_event_details(event);
		buffer_printf(out, " cpu %u => %u", details.from_cpu, details.to_cpu);
	}
	buffer_put_u8(out, '\n');
}

// Bills idle time to the stack with which the CPU's last thread left it.
static void follow_idle_stacks(struct timehist *timehist, const struct sched_event *event,
			       bool chosen, const struct stretch *stretch)
{
	uint32_t *last = sched_slot(&timehist->last_stacks, event->cpu);
	if (chosen && *last) {
		struct idle_stack stack = { event->cpu, *last - 1 };
		uint32_t id = intern_by_key(&timehist->idle_stacks, stack, text);
		timehist->idle_stacks.items[id].count++;
		timehist->idle_stacks.items[id].idle_ns += stretch->run_ns;
	}
	*last = 0;
	if (event->other->tid)
		return;
	timehist->scratch.size = 0;
	put_stack(&timehist->scratch, &event->sample->stack, timehist->settings->max_frames);
	*last = string_table_id(&timehist->stack_texts, buffer_text(&timehist->scratch)) + 1;
}

static void show(struct history *history, const struct sched_event *event, bool chosen,
		 const struct stretch *stretch)
{
	struct timehist *timehist = CONTAINER_OF(history, struct timehist, history);
	const struct timehist_settings *settings = timehist->settings;
	if (stretch && settings->history.only_idle && timehist->has_stacks)
		follow_idle_stacks(timehist, event, chosen, stretch);
	if (!chosen || settings->only_summary)
		return;
	if (stretch)
		put_stretch(timehist, event, *stretch);
	else if (event->kind == ON_WAKEUP ? settings->wakeups : settings->migrations)
		put_wakeup_or_migration(timehist, event);
	history->trace.sink.done = !flush_text(&timehist->text, timehist->out, false);
}

struct error *timehist_init(struct timehist *timehist, FILE *out, const struct recording *recording,
			    const struct timehist_settings *settings, const struct filter *filter)
{
	*timehist = (struct timehist){
		{ .settings = &settings->history, .filter = filter, .show = show }, settings, out
	};
	struct error *err = history_init(&timehist->history, recording);
	if (err)
		return err;
	if (settings->stacks && (!settings->only_summary || settings->history.only_idle))
		vector_for_each(event, &recording->events)
			timehist->has_stacks |=
				event_is_tracepoint(*event, "sched", "sched_switch") &&
				event_has_stacks(*event);
	timehist->history.trace.sink.wants_stacks = timehist->has_stacks;
	timehist->history.trace.sink.ignores_names = !timehist->has_stacks;
	timehist->history.trace.sink.only_raw_data = !timehist->has_stacks;
	// perf's column has one place more than there are CPUs.
	if (settings->cpu_marks)
		timehist->marked_cpus =
			MIN(MAX(recording->host.cpus_available, recording->host.cpus_online),
			    (uint32_t)MAX_SCHED_CPUS) +
			1;
	for (size_t line = 0; line < 3 && !settings->only_summary; line++)
		put_heading_line(timehist, line);
	return NULL;
}

void timehist_finish(struct timehist *timehist)
{
	if (timehist->settings->only_summary || timehist->settings->with_summary)
		timehist_put_summary(timehist);
	flush_text(&timehist->text, timehist->out, true);
}

void timehist_deinit(struct timehist *timehist)
{
	history_deinit(&timehist->history);
	buffer_deinit(&timehist->text);
	buffer_deinit(&timehist->scratch);
	string_table_deinit(&timehist->stack_texts);
	vector_deinit(&timehist->last_stacks);
	interned_deinit(&timehist->idle_stacks);
}
