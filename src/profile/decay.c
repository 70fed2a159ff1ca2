// Lets a live profile fade. What is left moves to fresh tables, and the old ones are freed whole.
#include "profile/builder.h"

// An entry is forgotten once it weighs less than this part of an average sample.
static const double FADED = 1.0 / 16;

struct move {
	const struct profile *from;
	struct profile *to;
	uint32_t *stacks, *processes; // New ids by old ones. Before the move: 1 for those to keep.
};

static uint64_t scale(uint64_t value, double factor)
{
	return factor >= 1 ? value : (uint64_t)((double)value * factor);
}

// Scales the entries, and drops those that have faded.
static void fade_entries(struct profile *profile, double keep)
{
	vector_for_each(event, &profile->events) {
		event->total_count = scale(event->total_count - event->count, keep);
		event->total_period = scale(event->total_period - event->period, keep);
		event->count = event->period = 0;
	}
	size_t kept = 0;
	vector_for_each(entry, &profile->entries) {
		struct profile_event *event = &profile->events.items[entry->event];
		const struct event_tally *tally = &profile->builder->tallies.items[entry->event];
		entry->count = MAX(scale(entry->count, keep), 1);
		entry->period = scale(entry->period, keep);
		entry->runqueue_ns = scale(entry->runqueue_ns, keep);
		entry->period_squares *= keep * keep;
		if ((double)entry->period <= FADED * (double)tally->period / (double)tally->count)
			continue;
		event->count += entry->count;
		event->period += entry->period;
		event->total_count += entry->count;
		event->total_period += entry->period;
		memmove(&profile->entries.items[kept++], entry, sizeof *entry);
	}
	profile->entries.count = kept;
}

static uint32_t move_frame(const struct move *move, uint32_t id)
{
	return id ? profile_intern_frame(move->to, &move->from->frames.items[id]) : 0;
}

static uint32_t move_thread(const struct move *move, uint32_t id)
{
	struct profile_thread thread = move->from->threads.items[id];
	thread.process = move->processes[thread.process];
	return id ? profile_intern_thread(move->to, &thread) : 0;
}

static void move_stacks(const struct move *move)
{
	const struct profile *from = move->from;
	vector_for_each(entry, &from->entries)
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

static void move_entries(const struct move *move)
{
	vector_for_each(entry, &move->from->entries) {
		entry->thread = move_thread(move, entry->thread);
		entry->waker_thread = move_thread(move, entry->waker_thread);
		entry->leaf = move_frame(move, entry->leaf);
		entry->branch_target = move_frame(move, entry->branch_target);
		entry->stack = move->stacks[entry->stack];
		entry->waker_stack = move->stacks[entry->waker_stack];
		entry->cgroup = profile_intern_string(move->to, entry->cgroup);
		entry->description = profile_intern_string(move->to, entry->description);
		profile_add_entry(move->to, entry);
	}
}

void profile_decay(struct profile *profile, double keep)
{
	fade_entries(profile, keep);
	struct profile_builder *builder = profile->builder, old_builder = *builder;
	struct profile old = *profile;
	old.builder = &old_builder;
	*builder = (struct profile_builder){ .sink = builder->sink,
					     .profile = profile,
					     .tallies = builder->tallies };
	*profile = (struct profile){ .settings = old.settings,
				     .recording = old.recording,
				     .events = old.events,
				     .start_ns = old.start_ns,
				     .end_ns = old.end_ns,
				     .builder = builder };
	profile_tables_init(profile);

	SCOPED(memory_release) uint32_t *stacks = memory_alloc(old.stacks.count, sizeof *stacks);
	SCOPED(memory_release)
	uint32_t *processes = memory_alloc(old.processes.count, sizeof *processes);
	struct move move = { &old, profile, stacks, processes };
	move_stacks(&move);
	move_processes(&move);
	move_entries(&move);
	profile_tables_deinit(&old);
}
