#include "analysis/diff/renamed.h"

#include "base/text.h"

static uint64_t hash_text(const char *text)
{
	return hash_bytes(text, strlen(text));
}

// For each binary of `profile` whose name `other` lacks, how many named functions it has; else 0.
static uint32_t *count_unmatched(const struct profile *profile, const struct profile *other)
{
	SCOPED(id_map_deinit) struct id_map names = { 0 };
	for (size_t id = 1; id < other->binaries.count; id++)
		id_map_put(&names, hash_text(other->binaries.items[id]->name));
	uint32_t *counts = memory_alloc(profile->binaries.count, sizeof *counts);
	vector_for_each(function, &profile->functions)
		if (function->named && !function->inlined &&
		    !id_map_find(&names, hash_text(function->binary->name)))
			counts[function->binary->id]++;
	return counts;
}

void diff_match_renamed(const struct profile *before, struct profile *after, struct notes *notes)
{
	SCOPED(memory_release) uint32_t *old_counts = count_unmatched(before, after);
	SCOPED(memory_release) uint32_t *new_counts = count_unmatched(after, before);
	SCOPED(id_map_deinit) struct id_map owners = { 0 }, shared = { 0 };
	vector_for_each(function, &before->functions)
		if (function->named && !function->inlined && old_counts[function->binary->id])
			id_map_put(&owners, hash_text(function->name))->number =
				function->binary->id;
	vector_for_each(function, &after->functions) {
		if (!function->named || function->inlined || !new_counts[function->binary->id])
			continue;
		const struct id_entry *owner = id_map_find(&owners, hash_text(function->name));
		if (owner)
			id_map_put(&shared, owner->number << 32 | function->binary->id)->number++;
	}
	// Two binaries are one if they share half of the functions of the one with fewer.
	id_map_for_each(pair, &shared) {
		const struct profile_binary *old = before->binaries.items[pair->key >> 32];
		const struct profile_binary *new = after->binaries.items[(uint32_t)pair->key];
		uint32_t fewer = MIN(old_counts[old->id], new_counts[new->id]);
		if (!fewer || 2 * pair->number < fewer || old->kind != new->kind)
			continue;
		old_counts[old->id] = new_counts[new->id] = 0;
		if (new->kind != BINARY_JIT)
			notes_add(notes,
				  "%s is taken for another build of %s, and shown under that name",
				  new->name, old->name);
		profile_rename_binary(after, new->id, old);
	}
}
