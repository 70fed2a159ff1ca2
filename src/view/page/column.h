// How the page's large tables are stored: column after column, so that like values compress
// together. A column is its length and its values, each in LEB128. script/blocks.js reads them.
#pragma once

#include "base/buffer.h"

#define put_column(out, rows, member)                       \
	do {                                                \
		buffer_put_uleb(out, (rows)->count);        \
		vector_for_each(row_, rows)                 \
			buffer_put_uleb(out, row_->member); \
	} while (0)

// A step from one value to the next, with the sign in its lowest bit.
static inline uint64_t column_step(uint64_t from, uint64_t to)
{
	return to >= from ? 2 * (to - from) : 2 * (from - to) - 1;
}

// For values that mostly rise slowly.
#define put_step_column(out, rows, member)                                      \
	do {                                                                    \
		uint64_t last_ = 0;                                             \
		buffer_put_uleb(out, (rows)->count);                            \
		vector_for_each(row_, rows) {                                   \
			buffer_put_uleb(out, column_step(last_, row_->member)); \
			last_ = row_->member;                                   \
		}                                                               \
	} while (0)
