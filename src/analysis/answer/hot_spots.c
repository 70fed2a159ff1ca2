#include "analysis/answer/hot_spots.h"

#include "analysis/answer/overheads.h"
#include "base/units.h"
#include "profile/own_function.h"

// The path ends where the hottest callee has less than this of its caller's time, or of all.
static const double LEAST_OF_CALLER = 20, LEAST_OF_ALL = 5;

static int compare_spots(const void *a, const void *b)
{
	const struct hot_spot *left = a, *right = b;
	int order = COMPARE(right->time_ns, left->time_ns);
	return order ? order : COMPARE(left->id, right->id);
}

// Leaves out row 0, which stands for "none".
static void rank(const uint64_t *times, size_t count, bool with_zeroes, hot_spot_vector *out)
{
	for (uint32_t id = 1; id < count; id++)
		if (times[id] || with_zeroes)
			vector_push(out, (struct hot_spot){ id, times[id] });
	vector_sort(out, compare_spots);
}

// The call tree. A function's callees are spread over many nodes, one for each call site.
struct node {
	uint64_t time_ns;
	uint32_t first_callee, next_callee;
};

// Replaces the nodes in `level` with those of their hottest callee.
static struct hot_spot descend(const struct profile *profile, const struct node *nodes,
			       u32_vector *level)
{
	SCOPED(vector_release) u32_vector callees = { 0 };
	SCOPED(id_map_deinit) struct id_map times = { 0 };
	struct hot_spot best = { 0 };
	vector_for_each(caller, level) {
		for (uint32_t id = nodes[*caller].first_callee; id; id = nodes[id].next_callee) {
			uint32_t function = profile_stack_function(profile, id);
			uint64_t time_ns = id_map_put(&times, function)->number +=
				nodes[id].time_ns;
			if (time_ns > best.time_ns)
				best = (struct hot_spot){ function, time_ns };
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
		if (!nodes[id].time_ns)
			continue;
		caller->time_ns += nodes[id].time_ns;
		nodes[id].next_callee = caller->first_callee;
		caller->first_callee = id;
	}
	SCOPED(vector_release) u32_vector level = { 0 };
	vector_push(&level, 0);
	for (uint64_t above = 0;; above = vector_last(path)->time_ns) {
		struct hot_spot best = descend(profile, nodes, &level);
		if (percent_of(best.time_ns, nodes[0].time_ns) < LEAST_OF_ALL ||
		    (above && percent_of(best.time_ns, above) < LEAST_OF_CALLER))
			return;
		vector_push(path, best);
	}
}

// A stack's innermost function of a language, and the binary of the native code that runs it.
struct language_call {
	uint32_t function;
	const struct profile_binary *interpreter;
};

static struct language_call *find_language_calls(const struct profile *profile)
{
	struct language_call *calls = memory_alloc(profile->stacks.count, sizeof *calls);
	for (uint32_t id = 1; id < profile->stacks.count; id++) {
		uint32_t caller = profile->stacks.items[id].caller;
		uint32_t function = profile_stack_function(profile, id);
		calls[id] = calls[caller];
		if (function_kind(&profile->functions.items[function]) != FRAME_LANGUAGE)
			continue;
		if (!calls[id].function && caller)
			calls[id].interpreter =
				profile->functions.items[profile_stack_function(profile, caller)]
					.binary;
		calls[id].function = function;
	}
	return calls;
}

// Time in an interpreter belongs to the function that it interprets.
static uint32_t billed_function(const struct profile *profile, const struct profile_entry *entry,
				struct language_call call)
{
	uint32_t leaf = profile_frame_function(profile, entry->leaf);
	const struct profile_function *function = &profile->functions.items[leaf];
	bool stands_for_it = profile_stack_function(profile, entry->stack) == call.function;
	return call.function && (stands_for_it || function->binary == call.interpreter) ?
		       call.function :
		       leaf;
}

void hot_spots_find(const struct profile *profile, struct hot_spots *out)
{
	*out = (struct hot_spots){ 0 };
	SCOPED(memory_release) uint8_t *overheads = overheads_find(profile);
	SCOPED(memory_release) struct language_call *languages = find_language_calls(profile);
	SCOPED(memory_release)
	uint64_t *functions = memory_alloc(profile->functions.count, sizeof *functions);
	SCOPED(memory_release)
	uint64_t *processes = memory_alloc(profile->processes.count, sizeof *processes);
	SCOPED(memory_release)
	struct node *nodes = memory_alloc(profile->stacks.count, sizeof *nodes);
	vector_for_each(entry, &profile->entries) {
		uint64_t time_ns = entry->reason == WAIT_NONE ?
					   profile_time_ns(profile, entry, entry->period) :
					   0;
		if (overheads[entry->stack] == OVERHEAD_TRACING) {
			out->hooks_ns += time_ns;
			continue;
		}
		if (time_ns)
			functions[billed_function(profile, entry, languages[entry->stack])] +=
				time_ns;
		processes[profile->threads.items[entry->thread].process] += time_ns;
		nodes[entry->stack].time_ns += time_ns;
		out->total_ns += time_ns;
	}
	rank(functions, profile->functions.count, false, &out->functions);
	rank(processes, profile->processes.count, true, &out->processes);
	if (out->total_ns)
		find_path(profile, nodes, &out->path);
}

void hot_spots_deinit(struct hot_spots *spots)
{
	vector_deinit(&spots->functions);
	vector_deinit(&spots->path);
	vector_deinit(&spots->processes);
}
