// A share is a ratio of two sums over samples. Its variance follows from the squares of their
// periods, so a few long waits count as the few observations that they are.
#include "analysis/diff/diff.h"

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

// How much heavier than the whole's some samples are, on average by weight; 0 if there are none.
static double relative_weight(double period, double squares, struct diff_part whole)
{
	return period > 0 && squares > 0 ? squares / period / (whole.squares / whole.period) : 0;
}

// The relative weight of the samples in a part, and of all others.
struct sample_weights {
	double inside, outside;
};

static struct sample_weights sample_weights_of(struct diff_part part, struct diff_part whole)
{
	return (struct sample_weights){
		relative_weight(part.period, part.squares, whole),
		relative_weight(whole.period - part.period, whole.squares - part.squares, whole),
	};
}

// The variance of a part's share if its true value is `share`, times the number of samples.
static double spread(struct sample_weights weights, double share)
{
	return share * (1 - share) * ((1 - share) * weights.inside + share * weights.outside);
}

struct diff_verdict diff_judge(struct diff_part before, struct diff_part before_whole,
			       struct diff_part after, struct diff_part after_whole,
			       double all_shares)
{
	double first = share_of(before, before_whole), second = share_of(after, after_whole);
	struct diff_verdict verdict = { 100 * first, 100 * second, .margin = 100 };
	if (before_whole.squares <= 0 || after_whole.squares <= 0 || first + second <= 0)
		return verdict;
	// One over the number of equal samples that would be as precise.
	double first_grain = before_whole.squares / before_whole.period / before_whole.period;
	double second_grain = after_whole.squares / after_whole.period / after_whole.period;
	// A profile that happened to miss the part's heavy samples would seem too precise.
	struct sample_weights one = sample_weights_of(before, before_whole);
	struct sample_weights other = sample_weights_of(after, after_whole);
	struct sample_weights weights = { MAX(one.inside, other.inside),
					  MAX(one.outside, other.outside) };
	// If nothing changed, both estimate one share; each counts by how precise it is.
	double grains = first_grain + second_grain;
	double common = (first * second_grain + second * first_grain) / grains;
	// Samples are whole, so the normal curve is too narrow where there are few. The larger
	// variance, and half a sample on each side, make up for that.
	double pooled = spread(weights, common) * grains;
	double apart =
		spread(weights, first) * first_grain + spread(weights, second) * second_grain;
	double step = grains / 2 * ((1 - common) * weights.inside + common * weights.outside);
	double drift = DIFF_DRIFT * common * (1 - common);
	// Bonferroni's bound holds also for parts that depend on each other, such as callers.
	double factor =
		standard_errors(DIFF_FALSE_ALARMS * (first + second) / 2 / MAX(all_shares, 1));
	verdict.margin = MIN(100 * (factor * sqrt(MAX(pooled, apart) + drift * drift) + step), 100);
	verdict.real = fabs(verdict.after - verdict.before) > verdict.margin;
	return verdict;
}

static double variance_per_byte(struct diff_part part)
{
	return part.period > 0 ? part.squares / part.period : 0;
}

// For bytes, `squares` is the variance of the sum.
static struct diff_verdict judge_bytes(struct diff_part before, struct diff_part before_whole,
				       struct diff_part after, struct diff_part after_whole,
				       double all_shares)
{
	// As in diff_judge: the coarser side's samples stand for both, and half of one is added.
	double grain = MAX(variance_per_byte(before), variance_per_byte(after));
	double sum = before.period + after.period, drift = DIFF_DRIFT * sum / 2;
	double share = (share_of(before, before_whole) + share_of(after, after_whole)) / 2;
	if (sum <= 0)
		return (struct diff_verdict){ 0 };
	double margin = standard_errors(DIFF_FALSE_ALARMS * share / all_shares) *
				sqrt(grain * sum + drift * drift) +
			grain / 2;
	double to_percent = 100 / MAX(before_whole.period, 1);
	return (struct diff_verdict){ before.period * to_percent, after.period * to_percent,
				      margin * to_percent,
				      fabs(after.period - before.period) > margin };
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

// How much of a row is kernel code, from 0 to 1.
static double kernel_part(const struct table *table, const struct table_row *row)
{
	const struct row_sums *sums = row->sums;
	if (!sums->self.period)
		return profile_site_function(table->profile, row->site)->cpumode ==
		       PERF_RECORD_MISC_KERNEL;
	return (double)sums->self_by_cpumode[PERF_RECORD_MISC_KERNEL] / (double)sums->self.period;
}

static void judge_row(const struct diff *diff, struct diff_row *row, double all_shares)
{
	struct diff_verdict *verdict = &row->verdict;
	bool in_bytes = diff_is_in_bytes(diff->before);
	*verdict = (in_bytes ? judge_bytes : diff_judge)(
		row_part(row->before), table_whole(diff->before), row_part(row->after),
		table_whole(diff->after), all_shares);
	if (in_bytes)
		return;
	double kernel = row->after ? kernel_part(diff->after, row->after) :
				     kernel_part(diff->before, row->before);
	verdict->margin = MIN(verdict->margin + kernel * DIFF_KERNEL_ALLOWANCE, 100);
	verdict->real = fabs(verdict->after - verdict->before) > verdict->margin;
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
		judge_row(diff, row, MAX(shares, 1) * (double)all_diffs);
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
	if (a->unit == UNIT_BYTES || b->unit == UNIT_BYTES)
		return false; // Only their names tell them apart.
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
