// The identity of one build of a binary.
#pragma once

#include "base/memory.h"

enum { BUILD_ID_MAX = 20 };

struct build_id {
	uint8_t size; // Zero when unknown.
	uint8_t bytes[BUILD_ID_MAX]; // Zero past `size`.
};

// Old files pad a short id with zeroes and give no size, so sizes are not compared.
static inline bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return memcmp(a->bytes, b->bytes, BUILD_ID_MAX) == 0;
}

struct build_id_text {
	char text[2 * BUILD_ID_MAX + 1];
};

static inline struct build_id_text build_id_format(const struct build_id *id)
{
	struct build_id_text out = { 0 };
	for (size_t i = 0; i < id->size; i++)
		snprintf(out.text + 2 * i, 3, "%02x", id->bytes[i]);
	return out;
}
