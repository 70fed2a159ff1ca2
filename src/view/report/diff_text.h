// The text of `diff`: perf's columns, and for each change its sampling error and a verdict.
#pragma once

#include "analysis/diff/diff.h"

enum diff_method { DIFF_DELTA_ABS, DIFF_DELTA, DIFF_RATIO, DIFF_WEIGHTED };

struct diff_formula {
	enum diff_method method;
	int64_t before_weight, after_weight; // For DIFF_WEIGHTED.
};

// For an ARG_CUSTOM option on a diff_formula: "delta", "delta-abs", "ratio" or "wdiff:W1,W2".
struct error *diff_formula_parse(void *field, const char *value);

struct diff_style {
	struct diff_formula formula;
	uint64_t order; // The recording whose column orders the rows; the baseline is 0.
	const char *separator; // Or NULL.
	bool baseline_only, show_periods, show_formulas;
	bool no_heading, colours;
};

// Compares one event across recordings. Each of the diffs is against the same baseline; `paths`
// has that first, and then one for each diff.
void diff_print(FILE *out, struct diff *const *diffs, size_t count, const char *const *paths,
		const struct diff_style *style);

// Appends a row's keys on one line.
void diff_put_row_name(struct buffer *out, const struct diff *diff, const struct diff_row *row);
