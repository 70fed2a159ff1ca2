// Keeps one copy of each string, numbered from 0 in order of arrival. Equal strings get the same
// pointer, which lives as long as the table. A zeroed table is empty.
#pragma once

#include "base/containers/arena.h"
#include "base/containers/hash_index.h"
#include "base/containers/vector.h"

struct string_table {
	VECTOR(const char *) strings; // By id.
	struct hash_index index;
	struct arena arena;
};

uint32_t string_table_id(struct string_table *table, const char *string);
const char *string_table_intern(struct string_table *table, const char *string);
void string_table_deinit(struct string_table *table); // Usable as a guard.
