// Functions that become known one at a time, between lookups, and may replace each other: those of
// a JIT, and those that a recording carries. Symbols never move. A zeroed log is empty.
#pragma once

#include "base/containers/arena.h"
#include "base/containers/id_map.h"
#include "binary/symbol.h"

struct logged_symbol {
	struct symbol symbol; // Its start is the owner's to change.
	uint64_t start;
	uint32_t serial; // Counts from 1, in order of arrival.
	// In its bucket: how many came before, the one before, and one far back for searching.
	uint32_t depth;
	const struct logged_symbol *older, *leap;
	const void *detail; // The owner's.
};

struct symbol_log {
	struct id_map buckets;
	uint64_t levels; // A bit for each size of bucket in use.
	uint32_t count;
	struct arena arena;
};

// Copies the name. Returns NULL for an empty symbol.
struct logged_symbol *symbol_log_add(struct symbol_log *log, const struct symbol *symbol);

// The newest symbol at an offset, among the first `count` that came.
const struct logged_symbol *symbol_log_find_among(const struct symbol_log *log, uint64_t offset,
						  uint32_t count);
static inline const struct logged_symbol *symbol_log_find(const struct symbol_log *log,
							  uint64_t offset)
{
	return symbol_log_find_among(log, offset, log->count);
}
void symbol_log_deinit(struct symbol_log *log);
