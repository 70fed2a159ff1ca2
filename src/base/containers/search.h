// Binary search over anything that can be indexed.
#pragma once

#include <stddef.h>

// How many of `count` items satisfy `condition`, an expression of `index`. Those that do must come
// first. The outcome of a step cannot be predicted, so it takes no branch.
#define partition_point(index, count, condition)                     \
	({                                                           \
		size_t low_ = 0;                                     \
		for (size_t left_ = (count); left_; left_ /= 2) {    \
			const size_t index = low_ + left_ / 2;       \
			low_ += (condition) ? left_ - left_ / 2 : 0; \
		}                                                    \
		low_;                                                \
	})
