// The functions of a binary, all known at once. A zeroed table is empty.
#pragma once

#include "base/containers/arena.h"
#include "binary/symbol.h"

enum symbol_binding { BINDING_WEAK, BINDING_LOCAL, BINDING_GLOBAL }; // Later ones are preferred.

struct symbol_entry {
	struct symbol symbol;
	uint32_t rank; // Its place in the file.
	uint8_t binding;
	bool size_is_limit; // The file gives no size: it ends at the next symbol, or at this one.
};

struct symbol_table {
	VECTOR(struct symbol_entry) entries;
	struct arena names; // For the filler's use.
};

static inline void symbol_table_add(struct symbol_table *table, struct symbol symbol,
				    enum symbol_binding binding, bool size_is_limit)
{
	struct symbol_entry entry = { .symbol = symbol,
				      .rank = table->entries.count,
				      .binding = binding,
				      .size_is_limit = size_is_limit };
	vector_push(&table->entries, entry);
}

// Sorts the entries, and of several names for one address keeps the one that perf would show.
// perf's choice depends on the order in the file; with `in_any_order` this one does not.
void symbol_table_finish(struct symbol_table *table, bool in_any_order);
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t offset);
void symbol_table_deinit(struct symbol_table *table);
