// Finds where to cut a ranking.
#pragma once

#include "base/memory.h"

// The value at `rank`, counted from 0 for the largest; 0 if there are not that many. No value may
// be negative.
double nth_largest(const double *values, size_t count, size_t rank);
