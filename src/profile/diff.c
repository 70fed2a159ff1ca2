// A share is a ratio of two sums over samples. Its variance follows from the squares of their
// periods, so a few long waits count as the few observations that they are.
#include "profile/diff.h"

#include <math.h>

// How many standard errors a normal variable exceeds with this chance; right to 1% below 5%.
static double standard_errors(double chance)
{
	double first = -2 * log(chance) - log(M_PI / 2);
	return sqrt(first - log(first));
}

static double share_of(struct diff_part part, struct diff_part whole)
{
	return whole.period > 0 ? part.period / whole.period : 0;
}

// The mean period of the samples on one side of a part, by weight, as a share of the whole.
static double grain(double period, double squares, struct diff_part whole)
{
	// A side without samples says nothing of its own, and might have had those of the whole.
	if (period <= 0 || squares <= 0)
		return whole.squares / whole.period / whole.period;
	return squares / period / whole.period;
}

// The variance that one profile's share of a part has, if its true value is `share`.
static double variance(struct diff_part part, struct diff_part whole, double share)
{
	double inside = grain(part.period, part.squares, whole);
	double outside = grain(whole.period - part.period, whole.squares - part.squares, whole);
	return share * (1 - share) * ((1 - share) * inside + share * outside);
}

struct diff_verdict diff_judge(struct diff_part before, struct diff_part before_whole,
			       struct diff_part after, struct diff_part after_whole,
			       double all_shares)
{
	double first = share_of(before, before_whole), second = share_of(after, after_whole);
	struct diff_verdict verdict = { 100 * first, 100 * second, .margin = 100 };
	if (before_whole.squares <= 0 || after_whole.squares <= 0 || first + second <= 0)
		return verdict;
	// If nothing changed, both estimate one share; each counts by how precise it is.
	double first_grain = variance(before, before_whole, 0.5) * 4;
	double second_grain = variance(after, after_whole, 0.5) * 4;
	double common =
		(first * second_grain + second * first_grain) / (first_grain + second_grain);
	// Samples are whole, so the normal curve is too narrow where there are few. The larger
	// variance, and half a sample on each side, make up for that.
	double pooled =
		variance(before, before_whole, common) + variance(after, after_whole, common);
	double apart = variance(before, before_whole, first) + variance(after, after_whole, second);
	double step = (first_grain + second_grain) / 2;
	// Bonferroni's bound holds however the parts depend on each other, as callers and callees
	// do.
	double factor =
		standard_errors(DIFF_FALSE_ALARMS * (first + second) / 2 / MAX(all_shares, 1));
	verdict.margin = MIN(100 * (factor * sqrt(MAX(pooled, apart)) + step), 100);
	verdict.real = fabs(verdict.after - verdict.before) > verdict.margin;
	return verdict;
}

static struct diff_part row_part(const struct table_row *row)
{
	if (!row)
		return (struct diff_part){ 0 };
	return (struct diff_part){ (double)row->sums->children.period,
				   row->sums->children_squares };
}

static struct diff_part table_whole(const struct table *table)
{
	if (!table->columns.count)
		return (struct diff_part){ 0 };
	const struct table_column *column = table->columns.items;
	return (struct diff_part){ (double)column->total.period, column->total_squares };
}

static uint64_t hash_row(const struct table *table, const struct table_row *row)
{
	uint64_t hash = 0;
	for (size_t i = 0; i < table->settings.keys.count; i++)
		hash = hash_mix(hash, hash_bytes(row->cells[i].text, strlen(row->cells[i].text)));
	return hash;
}

static struct diff_row *find_partner(struct diff *diff, const struct hash_index *index,
				     const struct table_row *row)
{
	uint32_t id;
	for (struct hash_probe probe = hash_probe_start(index, hash_row(diff->after, row));
	     hash_probe_next(&probe, &id);) {
		struct diff_row *pair = &diff->rows.items[id];
		bool same = !pair->after;
		for (size_t i = 0; i < diff->after->settings.keys.count && same; i++)
			same = strcmp(pair->before->cells[i].text, row->cells[i].text) == 0;
		if (same)
			return pair;
	}
	return vector_add(&diff->rows);
}

struct diff *diff_create(const struct table *before, const struct table *after, size_t all_diffs)
{
	struct diff *diff = NEW(struct diff);
	diff->before = before;
	diff->after = after;
	SCOPED(hash_index_deinit) struct hash_index index = { 0 };
	vector_for_each(row, &before->rows) {
		hash_index_add(&index, hash_row(before, row), diff->rows.count);
		vector_add(&diff->rows)->before = row;
	}
	vector_for_each(row, &after->rows)
		find_partner(diff, &index, row)->after = row;
	double shares = 0;
	vector_for_each(row, &diff->rows)
		shares += (share_of(row_part(row->before), table_whole(before)) +
			   share_of(row_part(row->after), table_whole(after))) /
			  2;
	vector_for_each(row, &diff->rows)
		row->verdict =
			diff_judge(row_part(row->before), table_whole(before), row_part(row->after),
				   table_whole(after), MAX(shares, 1) * (double)all_diffs);
	return diff;
}

void diff_destroy(struct diff *diff)
{
	if (!diff)
		return;
	vector_deinit(&diff->rows);
	free(diff);
}

static bool counts_the_same(const struct event_desc *a, const struct event_desc *b)
{
	if (event_is_wait(a) || event_is_wait(b))
		return event_is_wait(a) && event_is_wait(b);
	// Only the kernel's generic events have the same numbers in every boot.
	return (event_is_clock(a) && event_is_clock(b)) ||
	       (a->attr.type == b->attr.type && a->attr.config == b->attr.config &&
		a->attr.type != PERF_TYPE_TRACEPOINT && a->attr.type < PERF_TYPE_MAX);
}

const struct profile_event *diff_find_event(const struct profile *profile,
					    const struct event_desc *event)
{
	const struct profile_event *alike = NULL;
	vector_for_each(other, &profile->events) {
		if (!other->total_count)
			continue;
		if (strcmp(other->desc->name, event->name) == 0)
			return other;
		if (!alike && counts_the_same(other->desc, event))
			alike = other;
	}
	return alike;
}
