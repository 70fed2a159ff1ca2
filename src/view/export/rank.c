#include "view/export/rank.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

// Such doubles are in the order of their bits, so each pass settles one more digit of the answer.
double nth_largest(const double *values, size_t count, size_t rank)
{
	if (rank >= count)
		return 0;
	uint64_t answer = 0, settled = 0;
	for (int shift = 64 - DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
		size_t counts[DIGITS] = { 0 };
		for (size_t i = 0; i < count; i++) {
			uint64_t bits;
			memcpy(&bits, &values[i], sizeof bits);
			if ((bits & settled) == answer)
				counts[(bits >> shift) % DIGITS]++;
		}
		uint64_t digit = DIGITS - 1;
		for (; rank >= counts[digit]; digit--)
			rank -= counts[digit];
		answer |= digit << shift;
		settled |= (uint64_t)(DIGITS - 1) << shift;
	}
	double value;
	memcpy(&value, &answer, sizeof value);
	return value;
}
