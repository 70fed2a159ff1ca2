// Gives the frames of a profile their functions and lines.
#include <inttypes.h>

#include "profile/builder.h"

// Functions with a symbol of their own are told apart by it, as two static functions may share a
// name. The others go by their names, so all inlined copies of a function are one.
static const void *identity(const struct profile_function *function)
{
	return function->symbol && !function->inlined ? (const void *)function->symbol :
							function->name;
}

static uint32_t intern_function(struct profile *profile, struct profile_function function)
{
	if (identity(&function) == function.name)
		function.name = profile_intern_string(profile, function.name);
	struct hash_index *index = &profile->builder->functions;
	uint64_t hash = hash_mix((uintptr_t)function.binary, (uintptr_t)identity(&function));
	uint32_t id;
	for (struct hash_probe probe = hash_probe_start(index, hash);
	     hash_probe_next(&probe, &id);) {
		const struct profile_function *known = &profile->functions.items[id];
		if (identity(known) == identity(&function) && known->binary == function.binary &&
		    known->inlined == function.inlined && known->cpumode == function.cpumode)
			return id;
	}
	if (!function.name)
		function.name = binary_symbol_name(function.binary, function.symbol);
	hash_index_add(index, hash, profile->functions.count);
	vector_push(&profile->functions, function);
	return profile->functions.count - 1;
}

// `place` may be NULL.
static void add_site(struct profile *profile, const struct profile_function *function,
		     const struct source_place *place, const struct naming *naming)
{
	struct profile_site site = { .function = intern_function(profile, *function) };
	if (place && naming->lines) {
		site.file = profile_intern_string(profile, place->file);
		site.line = place->line;
	}
	vector_push(&profile->sites, site);
}

// As in perf, it counts from the start of a file or of a kernel module.
static uint64_t shown_address(const struct profile_frame *frame)
{
	const struct binary_desc *desc = frame->binary ? binary_desc(frame->binary) : NULL;
	return frame->offset + frame->is_return -
	       (desc && desc->kind == BINARY_MODULE ? desc->start : 0);
}

static void name_frame(struct profile *profile, const struct profile_frame *frame,
		       const struct naming *naming)
{
	struct profile_function outer = { .binary = frame->binary, .cpumode = frame->cpumode };
	const struct source_place *places = NULL;
	size_t count = 0;
	if (frame->binary) {
		outer.symbol = binary_find_symbol(frame->binary, frame->offset);
		if (naming->inlines || naming->lines)
			count = binary_find_places(frame->binary, frame->offset, naming->lines,
						   &places);
	}
	for (size_t i = 0; naming->inlines && i + 1 < count; i++) {
		struct profile_function inlined = outer;
		inlined.name = places[i].function;
		inlined.inlined = inlined.named = true;
		if (inlined.name)
			add_site(profile, &inlined, &places[i], naming);
	}

	char address[sizeof "0x" + 16];
	outer.named = outer.symbol && !outer.symbol->invented;
	if (frame->is_cut) {
		outer.name = TRUNCATED_NAME;
	} else if (!outer.named && count && places[count - 1].function) {
		outer.name = places[count - 1].function;
		outer.named = true;
	} else if (!outer.symbol) {
		snprintf(address, sizeof address, "%#.16" PRIx64, shown_address(frame));
		outer.name = address;
	}
	// A frame that stays in one piece has the line of the code itself, not that of a call.
	const struct source_place *place = !count ? NULL : &places[naming->inlines ? count - 1 : 0];
	add_site(profile, &outer, place, naming);
}

struct unnamed_binary {
	const struct binary *binary;
	uint64_t frames, leaves;
};

struct unnamed_counts {
	VECTOR(struct unnamed_binary) binaries;
	struct id_map positions; // By binary, from 1.
};

static void count_if_unnamed(const struct profile *profile, struct unnamed_counts *counts,
			     uint32_t frame, uint64_t frames, uint64_t leaves)
{
	const struct profile_function *function =
		&profile->functions.items[profile_frame_function(profile, frame)];
	if (function->named)
		return;
	struct id_entry *position = id_map_put(&counts->positions, (uintptr_t)function->binary);
	if (!position->number) {
		vector_add(&counts->binaries)->binary = function->binary;
		position->number = counts->binaries.count;
	}
	counts->binaries.items[position->number - 1].frames += frames;
	counts->binaries.items[position->number - 1].leaves += leaves;
}

static void count_unnamed_frames(const struct profile *profile)
{
	struct health *health = &profile->recording->health;
	health_deinit(health);
	health->frames = 0;

	struct unnamed_counts counts = { 0 };
	SCOPED(memory_release) uint64_t *uses = memory_alloc(profile->stacks.count, sizeof *uses);
	vector_for_each(entry, &profile->entries) {
		uses[entry->stack] += entry->count;
		if (profile->frames.items[entry->leaf].address)
			count_if_unnamed(profile, &counts, entry->leaf, 0, entry->count);
	}
	for (size_t id = profile->stacks.count - 1; id; id--) {
		const struct profile_stack *stack = &profile->stacks.items[id];
		uses[stack->caller] += uses[id];
		if (!uses[id] || !profile->frames.items[stack->frame].address)
			continue;
		health->frames += uses[id];
		count_if_unnamed(profile, &counts, stack->frame, uses[id], 0);
	}
	vector_for_each(item, &counts.binaries)
		health_count_unnamed(health,
				     item->binary ? binary_desc(item->binary)->path : UNKNOWN_NAME,
				     item->frames, item->leaves);
	vector_deinit(&counts.binaries);
	id_map_deinit(&counts.positions);
}

static void find_last_comms(const struct profile *profile)
{
	SCOPED(id_map_deinit) struct id_map last = { 0 };
	for (size_t id = profile->threads.count - 1; id; id--) {
		struct profile_thread *thread = &profile->threads.items[id];
		struct id_entry *known =
			id_map_put(&last, (uint64_t)thread->process << 32 | (uint32_t)thread->tid);
		if (!known->number)
			known->number = id;
		thread->last_comm = profile->threads.items[known->number].comm;
	}
}

void profile_name(struct profile *profile, const struct naming *naming)
{
	struct profile_builder *builder = profile->builder;
	for (; builder->named_frames < profile->frames.count; builder->named_frames++) {
		struct profile_frame *frame = &profile->frames.items[builder->named_frames];
		frame->first_site = profile->sites.count;
		name_frame(profile, frame, naming);
		frame->site_count = profile->sites.count - frame->first_site;
	}
	profile_complete_events(profile);
	profile_complete_processes(profile);
	find_last_comms(profile);
	count_unnamed_frames(profile);
}
