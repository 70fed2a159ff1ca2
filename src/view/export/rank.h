// Finds where to cut a ranking.
#pragma once

#include "base/memory.h"

static inline int rank_compare(const void *a, const void *b)
{
	return COMPARE(*(const double *)b, *(const double *)a);
}

// The value at `rank`, counted from 0 for the largest; 0 if there are not that many.
static inline double nth_largest(const double *values, size_t count, size_t rank)
{
	if (rank >= count)
		return 0;
	SCOPED(memory_release) double *sorted = memory_copy(values, count * sizeof *values);
	qsort(sorted, count, sizeof *sorted, rank_compare);
	return sorted[rank];
}
