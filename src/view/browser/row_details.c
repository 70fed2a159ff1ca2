#include "view/browser/row_details.h"

#include "base/text.h"
#include "base/units.h"

enum { WAKERS_SHOWN = 20, FRAMES_SHOWN = 64 };

// The entries of a row that have the same key.
struct share {
	const struct profile_entry *entry; // The first.
	uint64_t period;
};
typedef VECTOR(struct share) share_vector;

static int heaviest_first(const void *a, const void *b)
{
	const struct share *left = a, *right = b;
	return COMPARE(right->period, left->period) ?: COMPARE(left->entry, right->entry);
}

// Entries whose key is 0 are left out. Returns the sum of the others.
static uint64_t split_row(const struct table *table, const struct table_row *row,
			  uint64_t (*key_of)(const struct profile *, const struct profile_entry *),
			  share_vector *shares)
{
	const struct profile *profile = table->profile;
	SCOPED(vector_release) u32_vector entries = { 0 };
	SCOPED(id_map_deinit) struct id_map counts_by_key = { 0 };
	uint64_t total = 0;
	table_row_entries(table, row, &entries);
	vector_for_each(id, &entries) {
		const struct profile_entry *entry = &profile->entries.items[*id];
		uint64_t key = key_of(profile, entry);
		if (!key)
			continue;
		struct id_entry *known = id_map_put(&counts_by_key, key);
		if (!known->number) {
			vector_push(shares, (struct share){ entry });
			known->number = shares->count;
		}
		double scale = table->settings.wall ?
				       profile->events.items[entry->event].ns_per_period :
				       1;
		uint64_t period = (uint64_t)((double)entry->period * scale);
		shares->items[known->number - 1].period += period;
		total += period;
	}
	vector_sort(shares, heaviest_first);
	return total;
}

static uint64_t thread_key(const struct profile *profile, const struct profile_entry *entry)
{
	return UINT64_C(1) << 32 | (uint32_t)profile->threads.items[entry->thread].tid;
}

void row_list_threads(const struct table *table, const struct table_row *row, u32_vector *tids,
		      string_vector *names, string_vector *labels)
{
	SCOPED(vector_release) share_vector shares = { 0 };
	uint64_t total = split_row(table, row, thread_key, &shares);
	vector_for_each(share, &shares) {
		const struct profile_thread *thread =
			&table->profile->threads.items[share->entry->thread];
		char *name = string_printf("%s (%d)", thread->comm, thread->tid);
		vector_push(tids, (uint32_t)thread->tid);
		vector_push(names, name);
		vector_push(labels,
			    string_printf("%6.2f%%  %s", percent_of(share->period, total), name));
	}
}

// Stacks that differ only in their addresses read the same, so they are told apart by functions.
static uint64_t waker_key(const struct profile *profile, const struct profile_entry *entry)
{
	uint64_t key = hash_mix(hash_mix(entry->reason, entry->waker_kind), entry->waker_thread);
	for (uint32_t id = entry->waker_stack; id; id = profile->stacks.items[id].caller) {
		const struct profile_frame *frame =
			&profile->frames.items[profile->stacks.items[id].frame];
		key = hash_mix(key, profile->sites.items[frame->first_site].function);
	}
	return entry->reason == WAIT_NONE ? 0 : hash_mix(key, entry->unfinished) | 1;
}

static void put_waker(struct buffer *out, const struct profile *profile,
		      const struct profile_entry *entry)
{
	const struct profile_thread *thread = &profile->threads.items[entry->waker_thread];
	buffer_put_text(out, wait_reason_name(entry->reason));
	if (entry->waker_thread) {
		buffer_put_text(out, ", woken by ");
		text_put_printable(out, thread->comm);
		buffer_printf(out, " (%d)", thread->tid);
	} else if (entry->waker_kind != WAKER_NONE) {
		buffer_printf(out, ", woken by %s", waker_kind_name(entry->waker_kind));
	} else if (entry->unfinished) {
		buffer_put_text(out, ", still waiting");
	}
	buffer_put_u8(out, '\n');

	SCOPED(vector_release) u32_vector sites = { 0 };
	profile_stack_sites(profile, entry->waker_stack, &sites);
	for (size_t i = 0; i < MIN(sites.count, FRAMES_SHOWN); i++) {
		buffer_put_text(out, "           ");
		text_put_printable(out, profile_site_function(profile, sites.items[i])->name);
		buffer_put_u8(out, '\n');
	}
	if (sites.count > FRAMES_SHOWN)
		buffer_printf(out, "           and %zu more\n", sites.count - FRAMES_SHOWN);
}

void row_put_wakers(struct buffer *out, const struct table *table, const struct table_row *row)
{
	SCOPED(vector_release) share_vector shares = { 0 };
	uint64_t total = split_row(table, row, waker_key, &shares);
	for (size_t i = 0; i < MIN(shares.count, WAKERS_SHOWN); i++) {
		const struct share *share = &shares.items[i];
		buffer_printf(out, "%6.2f%%  %s: ", percent_of(share->period, total),
			      format_time(share->period).text);
		put_waker(out, table->profile, share->entry);
	}
	if (shares.count > WAKERS_SHOWN)
		buffer_printf(out, "and %zu lighter ones\n", shares.count - WAKERS_SHOWN);
}
