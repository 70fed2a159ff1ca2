#include "analysis/trace/call_summary.h"

#include <math.h>

#define REST_NAME "[others]"

void call_summary_deinit(struct call_summary *summary)
{
	vector_for_each(row, &summary->rows)
		vector_deinit(&row->error_counts);
	interned_deinit(&summary->rows);
	interned_deinit(&summary->sections);
	string_table_deinit(&summary->strings);
	id_map_deinit(&summary->cgroup_paths);
}

static unsigned __int128 squares_of(const struct call_totals *totals)
{
	return (unsigned __int128)totals->squares_high << 64 | totals->squares_low;
}

static void merge_totals(struct call_totals *into, const struct call_totals *more)
{
	unsigned __int128 squares = squares_of(into) + squares_of(more);
	*into = (struct call_totals){
		.calls = into->calls + more->calls,
		.total_ns = into->total_ns + more->total_ns,
		.min_ns = into->calls ? MIN(into->min_ns, more->min_ns) : more->min_ns,
		.max_ns = MAX(into->max_ns, more->max_ns),
		.squares_low = (uint64_t)squares,
		.squares_high = (uint64_t)(squares >> 64),
	};
}

double call_totals_spread(const struct call_totals *totals)
{
	if (totals->calls < 2 || !totals->total_ns)
		return 0;
	double count = (double)totals->calls, mean = (double)totals->total_ns / count;
	double variance = ((double)squares_of(totals) - count * mean * mean) / (count - 1);
	return 100 * sqrt(MAX(variance, 0) / count) / mean;
}

static uint32_t find_section(struct call_summary *summary, const struct call_group *group)
{
	bool by_thread = summary->mode == SUMMARY_THREAD;
	struct call_section wanted = { 0 };
	if (by_thread || summary->mode == SUMMARY_CGROUP)
		wanted = group->is_unsorted ?
				 (struct call_section){ .is_rest = true, .name = REST_NAME } :
				 (struct call_section){ group->key, by_thread ? group->tid : 0 };
	uint32_t id = intern_by_key(&summary->sections, wanted, is_rest);
	struct call_section *section = &summary->sections.items[id];
	section->calls += group->totals.calls;
	if (by_thread && !section->is_rest && group->last_ns >= section->named_ns) {
		section->name = string_table_intern(&summary->strings, group->comm);
		section->named_ns = group->last_ns;
	}
	return id;
}

static const char *object_name(struct call_summary *summary, const struct call_group *group)
{
	if (summary->mode < SUMMARY_FILE)
		return NULL;
	if (group->is_unsorted)
		return REST_NAME;
	enum object_kind kind = group->object.kind;
	bool counts = summary->mode == SUMMARY_FILE || (kind != OBJECT_FILE && kind != OBJECT_PIPE);
	return counts && group->object.name ?
		       string_table_intern(&summary->strings, group->object.name) :
		       NULL;
}

static void count_errors(struct summary_row *row, uint32_t errnum, uint64_t calls)
{
	row->errors += calls;
	vector_for_each(known, &row->error_counts) {
		if (known->errnum == errnum) {
			known->calls += calls;
			return;
		}
	}
	vector_push(&row->error_counts, (struct error_count){ errnum, calls });
}

void call_summary_add(struct call_summary *summary, const struct call_group *group)
{
	struct summary_row wanted = { string_table_intern(&summary->strings, group->name),
				      object_name(summary, group), find_section(summary, group) };
	uint32_t id = intern_by_key(&summary->rows, wanted, section);
	struct summary_row *row = &summary->rows.items[id];
	merge_totals(&row->totals, &group->totals);
	if (group->errnum)
		count_errors(row, group->errnum, group->totals.calls);
	summary->calls += group->totals.calls;
	summary->has_rest |= group->is_unsorted;
}

void call_summary_name_cgroup(struct call_summary *summary, uint64_t id, const char *path)
{
	id_map_put(&summary->cgroup_paths, id)->pointer =
		(void *)string_table_intern(&summary->strings, path);
}

static int compare_rows(const void *left, const void *right)
{
	const struct summary_row *a = left, *b = right;
	if (a->section != b->section)
		return COMPARE(a->section_calls, b->section_calls) ?:
								     COMPARE(a->section, b->section);
	return COMPARE(b->totals.total_ns, a->totals.total_ns) ?: strcmp(a->name, b->name);
}

static int compare_error_counts(const void *left, const void *right)
{
	const struct error_count *a = left, *b = right;
	return COMPARE(b->calls, a->calls) ?: COMPARE(a->errnum, b->errnum);
}

void call_summary_finish(struct call_summary *summary)
{
	vector_for_each(section, &summary->sections)
		if (summary->mode == SUMMARY_CGROUP && !section->is_rest)
			section->name = id_map_get(&summary->cgroup_paths, section->key);
	vector_for_each(row, &summary->rows) {
		row->section_calls = summary->sections.items[row->section].calls;
		vector_sort(&row->error_counts, compare_error_counts);
	}
	vector_sort(&summary->rows, compare_rows);
}
