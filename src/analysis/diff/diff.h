// Compares two tables row by row, and tells real changes from sampling noise.
#pragma once

#include "analysis/table/table.h"

// Of all comparisons of a program with itself, at most this part flags any row, as far as sampling
// is the only source of error.
#define DIFF_FALSE_ALARMS 0.01

// Caches and memory layout differ from run to run, and a function's time with them: by this part,
// as a standard deviation, however many samples there are.
#define DIFF_DRIFT 0.02
// Interrupts are billed to whichever thread was running, so the kernel's share moves with all else
// that the machine does. The margin of a row of kernel code is wider by this many points.
#define DIFF_KERNEL_ALLOWANCE 2.0

// The weight that some part of a profile has: a row, or a node of a flame graph.
struct diff_part {
	double period, squares; // The sum of its samples' periods, and of their squares.
};

struct diff_verdict {
	double before, after; // Shares, in percent.
	double margin; // The largest change, in points, that chance could explain.
	bool real; // The change is larger than that.
};

// Judges one part, given each profile's whole. `all_shares` is the sum of the shares, from 0 to 1,
// of all parts that are judged together. The false alarms are dealt out among them by share, so a
// hot function is judged keenly however many cold ones there are.
struct diff_verdict diff_judge(struct diff_part before, struct diff_part before_whole,
			       struct diff_part after, struct diff_part after_whole,
			       double all_shares);

// Bytes are compared as they are, as a leak that doubles may keep its share. Both sides of a
// verdict are then in percent of the baseline's total.
static inline bool diff_is_in_bytes(const struct table *table)
{
	return table->columns.count && table->columns.items->event->desc->unit == UNIT_BYTES;
}

struct diff_row {
	const struct table_row *before, *after; // One of them may be NULL.
	struct diff_verdict verdict;
};

struct diff {
	const struct table *before, *after;
	// Those of `before` in its order, then those that only `after` has.
	VECTOR(struct diff_row) rows;
};

// The tables have the same keys, and must outlive the diff. Rows match by their cells' texts, so
// the binaries may have been rebuilt. With `children` in the tables, those weights are compared.
// `all_diffs` is how many the user will look at together.
struct diff *diff_create(const struct table *before, const struct table *after, size_t all_diffs);
void diff_destroy(struct diff *diff);
DEFINE_RELEASE(diff)

// The event of a profile that counts the same as one of another recording; NULL unless it has
// samples.
const struct profile_event *diff_find_event(const struct profile *profile,
					    const struct event_desc *event);
