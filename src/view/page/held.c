#include "view/page/held.h"

#include "view/page/column.h"

// Blocks that the page cannot tell apart. They are held from one step up to, but not at, another.
struct held_row {
	uint32_t track, row, from, until;
	uint64_t bytes;
};

static uint32_t first_step_from(const struct profile *profile, uint64_t time_ns)
{
	uint64_t end_ns = MAX(profile->end_ns, (uint64_t)1);
	return (uint32_t)(((unsigned __int128)time_ns * PAGE_HELD_STEPS + end_ns - 1) / end_ns);
}

void page_held_put(struct buffer *out, const struct page_stacks *stacks)
{
	const struct profile *profile = stacks->profile;
	INTERNED(struct held_row) rows = { 0 };
	vector_for_each(block, &profile->blocks) {
		const struct profile_entry *entry = &profile->entries.items[block->entry];
		struct held_row row = { profile->threads.items[entry->thread].track,
					stacks->rows[block->entry],
					first_step_from(profile, block->from_ns),
					first_step_from(profile, block->until_ns) };
		if (block->is_kept && row.until == PAGE_HELD_STEPS)
			row.until++;
		if (row.from == row.until)
			continue;
		uint32_t id = intern_by_key(&rows, row, until);
		rows.items[id].bytes += block->bytes;
	}
	put_column(out, &rows, track);
	put_column(out, &rows, row);
	put_column(out, &rows, from);
	put_column(out, &rows, until);
	put_column(out, &rows, bytes);
	interned_deinit(&rows);
}
