// Functions that become known one at a time, between lookups, and may replace each other: those of
// a JIT, and those that a recording carries. Symbols never move. A zeroed log is empty.
#pragma once

#include "base/arena.h"
#include "base/id_map.h"
#include "binary/binary.h"

struct logged_symbol {
	struct symbol symbol;
	uint64_t serial; // Counts from 1, in order of arrival.
	const void *detail; // The owner's.
	const struct logged_symbol *older; // In its bucket.
};

struct symbol_log {
	struct id_map buckets;
	uint64_t levels; // A bit for each size of bucket in use.
	uint64_t count;
	uint64_t tag_mask; // Bits of a start that the owner sets afterwards, and lookups leave out.
	struct arena arena;
};

// Copies the name. Returns NULL for an empty symbol.
struct logged_symbol *symbol_log_add(struct symbol_log *log, const struct symbol *symbol);

// The newest symbol at an offset for which `accept` holds; that may be NULL, to accept all.
const struct logged_symbol *symbol_log_find(const struct symbol_log *log, uint64_t offset,
					    bool (*accept)(const struct logged_symbol *, uint64_t),
					    uint64_t argument);
void symbol_log_deinit(struct symbol_log *log);
