// How the blocks of --heap enter a profile. A release may be read before the sample of its block,
// so the two are joined when all are in.
#include "profile/builder.h"

void profile_add_block(struct profile *profile, const struct sample *sample, uint32_t entry)
{
	struct profile_builder *builder = profile->builder;
	const struct sample_fields *fields = sample->fields;
	bool is_live = heap_event_kind(sample->event) == HEAP_LIVE;
	struct id_entry *known = id_map_put(&builder->block_positions, fields->addr);
	if (is_live && known->number) {
		struct profile_block *block = &profile->blocks.items[known->number - 1];
		// A mapping from before the recording began may have a sample for each piece.
		block->bytes += block->from_ns ? 0 : sample->period;
		return;
	}
	vector_push(&profile->blocks,
		    (struct profile_block){ .from_ns = is_live ? 0 : fields->time_ns,
					    .until_ns = UINT64_MAX,
					    .bytes = sample->period,
					    .size = fields->weight,
					    .entry = entry,
					    .is_kept = true });
	known->number = profile->blocks.count;
}

void profile_add_release(struct profile *profile, const struct record *record)
{
	struct heap_release release;
	if (heap_release_decode(record, &release))
		vector_push(&profile->builder->releases, release);
}

static void apply_release(struct profile *profile, const struct heap_release *release)
{
	const struct id_entry *known =
		id_map_find(&profile->builder->block_positions, release->block);
	struct profile_block *block = known ? &profile->blocks.items[known->number - 1] : NULL;
	// What is known of an older block is only what was left of it in the end.
	if (!block || block->until_ns != UINT64_MAX || (!block->from_ns && !release->at_exit))
		return;
	struct profile_block released = *block;
	released.until_ns = MAX(release->time_ns, block->from_ns);
	released.is_kept = release->at_exit;
	if (release->bytes >= block->bytes) {
		*block = released;
		return;
	}
	released.bytes = release->bytes;
	released.size = (uint64_t)((unsigned __int128)block->size * released.bytes / block->bytes);
	block->bytes -= released.bytes;
	block->size -= released.size;
	vector_push(&profile->blocks, released);
}

void profile_complete_blocks(struct profile *profile)
{
	vector_for_each(release, &profile->builder->releases)
		apply_release(profile, release);
	vector_deinit(&profile->builder->releases);
}
