#include "analysis/answer/hot_spots.h"

#include "base/units.h"

// The path ends where the hottest callee has less than this of its caller's time, or of all.
static const double LEAST_OF_CALLER = 20, LEAST_OF_ALL = 5;

static int compare_spots(const void *a, const void *b)
{
	const struct hot_spot *left = a, *right = b;
	int order = COMPARE(right->period, left->period);
	return order ? order : COMPARE(left->id, right->id);
}

// Leaves out row 0, which stands for "none".
static void rank(const uint64_t *periods, size_t count, bool with_zeroes, hot_spot_vector *out)
{
	for (uint32_t id = 1; id < count; id++)
		if (periods[id] || with_zeroes)
			vector_push(out, (struct hot_spot){ id, periods[id] });
	vector_sort(out, compare_spots);
}

// The call tree. A function's callees are spread over many nodes, one for each call site.
struct node {
	uint64_t period;
	uint32_t first_callee, next_callee;
};

// Replaces the nodes in `level` with those of their hottest callee.
static struct hot_spot descend(const struct profile *profile, const struct node *nodes,
			       u32_vector *level)
{
	SCOPED(vector_release) u32_vector callees = { 0 };
	SCOPED(id_map_deinit) struct id_map periods = { 0 };
	struct hot_spot best = { 0 };
	vector_for_each(caller, level) {
		for (uint32_t id = nodes[*caller].first_callee; id; id = nodes[id].next_callee) {
			uint32_t function = profile_stack_function(profile, id);
			uint64_t period = id_map_put(&periods, function)->number +=
				nodes[id].period;
			if (period > best.period)
				best = (struct hot_spot){ function, period };
			vector_push(&callees, id);
		}
	}
	level->count = 0;
	vector_for_each(callee, &callees)
		if (profile_stack_function(profile, *callee) == best.id)
			vector_push(level, *callee);
	return best;
}

static void find_path(const struct profile *profile, struct node *nodes, hot_spot_vector *path)
{
	for (size_t id = profile->stacks.count - 1; id > 0; id--) {
		struct node *caller = &nodes[profile->stacks.items[id].caller];
		if (!nodes[id].period)
			continue;
		caller->period += nodes[id].period;
		nodes[id].next_callee = caller->first_callee;
		caller->first_callee = id;
	}
	SCOPED(vector_release) u32_vector level = { 0 };
	vector_push(&level, 0);
	for (uint64_t above = 0;; above = vector_last(path)->period) {
		struct hot_spot best = descend(profile, nodes, &level);
		if (percent_of(best.period, nodes[0].period) < LEAST_OF_ALL ||
		    (above && percent_of(best.period, above) < LEAST_OF_CALLER))
			return;
		vector_push(path, best);
	}
}

void hot_spots_find(const struct profile *profile, struct hot_spots *out)
{
	*out = (struct hot_spots){ .running = profile_running_event(profile) };
	if (out->running && !out->running->count)
		out->running = NULL;
	SCOPED(memory_release)
	uint64_t *functions = memory_alloc(profile->functions.count, sizeof *functions);
	SCOPED(memory_release)
	uint64_t *processes = memory_alloc(profile->processes.count, sizeof *processes);
	SCOPED(memory_release)
	struct node *nodes = memory_alloc(profile->stacks.count, sizeof *nodes);
	vector_for_each(entry, &profile->entries) {
		if (!out->running || entry->event != out->running->desc->index)
			continue;
		functions[profile_frame_function(profile, entry->leaf)] += entry->period;
		processes[profile->threads.items[entry->thread].process] += entry->period;
		nodes[entry->stack].period += entry->period;
	}
	rank(functions, profile->functions.count, false, &out->functions);
	rank(processes, profile->processes.count, true, &out->processes);
	if (out->running)
		find_path(profile, nodes, &out->path);
}

void hot_spots_deinit(struct hot_spots *spots)
{
	vector_deinit(&spots->functions);
	vector_deinit(&spots->path);
	vector_deinit(&spots->processes);
}
