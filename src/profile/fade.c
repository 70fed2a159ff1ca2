// Lets a live profile fade. What is left is copied to fresh tables.
#include "profile/builder.h"

// An entry is forgotten once it weighs less than this part of an average sample.
static const double FADED = 1.0 / 16;

struct move {
	const struct profile *from;
	struct profile *to;
	double keep;
	uint32_t *stacks, *processes; // New ids by old ones. Before the move: 1 for those to keep.
};

static uint64_t scale(uint64_t value, double factor)
{
	return factor >= 1 ? value : (uint64_t)((double)value * factor);
}

static bool survives(const struct move *move, const struct profile_entry *entry)
{
	const struct event_tally *tally = &move->from->builder->tallies.items[entry->event];
	return (double)scale(entry->period, move->keep) >
	       FADED * (double)tally->period / (double)tally->count;
}

static uint32_t move_frame(const struct move *move, uint32_t id)
{
	return id ? profile_intern_frame(move->to, &move->from->frames.items[id]) : 0;
}

static uint32_t move_thread(const struct move *move, uint32_t id)
{
	struct profile_thread thread = move->from->threads.items[id];
	thread.process = move->processes[thread.process];
	return id ? profile_intern_thread(move->to, thread) : 0;
}

static uint32_t move_labels(const struct move *move, uint32_t id)
{
	struct label_set set = move->from->label_sets.items[id];
	for (uint32_t *value = set.values; value < set.values + LABEL_COUNT; value++)
		if (*value)
			*value = profile_intern_label(move->to,
						      move->from->label_values.items[*value]);
	return intern(&move->to->label_sets, set);
}

static void move_stacks(const struct move *move)
{
	const struct profile *from = move->from;
	vector_for_each(entry, &from->entries)
		if (survives(move, entry))
			move->stacks[entry->stack] = move->stacks[entry->waker_stack] = 1;
	for (size_t id = from->stacks.count - 1; id; id--)
		move->stacks[from->stacks.items[id].caller] |= move->stacks[id];
	move->stacks[0] = 0;
	for (size_t id = 1; id < from->stacks.count; id++) {
		const struct profile_stack *stack = &from->stacks.items[id];
		if (move->stacks[id])
			move->stacks[id] =
				profile_intern_stack(move->to, move_frame(move, stack->frame),
						     move->stacks[stack->caller]);
	}
}

static void move_processes(const struct move *move)
{
	const struct profile *from = move->from;
	vector_for_each(entry, &from->entries) {
		if (!survives(move, entry))
			continue;
		move->processes[from->threads.items[entry->thread].process] = 1;
		move->processes[from->threads.items[entry->waker_thread].process] = 1;
	}
	move->processes[0] = 0;
	for (size_t id = 1; id < from->processes.count; id++) {
		const struct process_life *life = &from->builder->lives.items[id];
		struct profile_process process = from->processes.items[id];
		process.parent = move->processes[process.parent];
		if (move->processes[id] || !life->exit_ns)
			move->processes[id] = profile_add_process(move->to, &process, life);
	}
}

static void move_entry(const struct move *move, const struct profile_entry *old)
{
	struct profile_entry entry = *old;
	entry.thread = move_thread(move, entry.thread);
	entry.waker_thread = move_thread(move, entry.waker_thread);
	entry.leaf = move_frame(move, entry.leaf);
	entry.branch_source = move_frame(move, entry.branch_source);
	entry.stack = move->stacks[entry.stack];
	entry.waker_stack = move->stacks[entry.waker_stack];
	entry.labels = move_labels(move, entry.labels);
	entry.count = MAX(scale(entry.count, move->keep), 1);
	entry.period = scale(entry.period, move->keep);
	entry.runqueue_ns = scale(entry.runqueue_ns, move->keep);
	entry.period_squares *= move->keep * move->keep;
	profile_add_entry(move->to, &entry);

	struct profile_event *event = &move->to->events.items[entry.event];
	event->count += entry.count;
	event->period += entry.period;
}

struct profile *profile_create_faded(const struct profile *from, double keep)
{
	struct profile *to = profile_create(from->recording, &from->settings);
	to->start_ns = from->start_ns;
	to->end_ns = from->end_ns;
	SCOPED(memory_release) uint32_t *stacks = memory_alloc(from->stacks.count, sizeof *stacks);
	SCOPED(memory_release)
	uint32_t *processes = memory_alloc(from->processes.count, sizeof *processes);
	struct move move = {
		.from = from, .to = to, .keep = keep, .stacks = stacks, .processes = processes
	};
	move_stacks(&move);
	move_processes(&move);
	vector_for_each(entry, &from->entries)
		if (survives(&move, entry))
			move_entry(&move, entry);
	for (size_t i = 0; i < from->events.count; i++) {
		const struct profile_event *old = &from->events.items[i];
		struct profile_event *event = &to->events.items[i];
		event->total_count = event->count + scale(old->total_count - old->count, keep);
		event->total_period = event->period + scale(old->total_period - old->period, keep);
		to->builder->tallies.items[i] = from->builder->tallies.items[i];
	}
	return to;
}
