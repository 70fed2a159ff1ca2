#include "binary/symbol_table.h"

#include "base/containers/search.h"

// How many symbols may lie inside a function, as labels in assembly do, without hiding its rest.
enum { MAX_NESTED = 16 };

static bool is_sorted(const struct symbol_table *table)
{
	const struct symbol_entry *entries = table->entries.items;
	for (size_t i = 1; i < table->entries.count; i++)
		if (entries[i].symbol.start < entries[i - 1].symbol.start)
			return false;
	return true;
}

// A radix sort, as a large program's table is sorted while it is being recorded. Aliases keep
// their order.
static void sort_by_start(struct symbol_table *table)
{
	enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };
	size_t count = table->entries.count;
	struct symbol_entry *from = table->entries.items;
	struct symbol_entry *to = memory_resize(NULL, count, sizeof *to);
	uint64_t varying = 0;
	for (size_t i = 0; i < count; i++)
		varying |= from[i].symbol.start ^ from[0].symbol.start;
	for (unsigned shift = 0; shift < 64 && varying >> shift; shift += DIGIT_BITS) {
		size_t places[DIGITS + 1] = { 0 };
		for (size_t i = 0; i < count; i++)
			places[(from[i].symbol.start >> shift) % DIGITS + 1]++;
		for (size_t digit = 1; digit < DIGITS; digit++)
			places[digit] += places[digit - 1];
		for (size_t i = 0; i < count; i++)
			to[places[(from[i].symbol.start >> shift) % DIGITS]++] = from[i];
		struct symbol_entry *sorted = to;
		to = from;
		from = sorted;
	}
	free(to);
	table->entries.items = from;
	table->entries.capacity = count;
}

// Positive if `a` is the better name: stronger, then with fewer leading underscores, then longer.
static int compare_names(const struct symbol_entry *a, const struct symbol_entry *b)
{
	const char *x = a->symbol.name, *y = b->symbol.name;
	if (a->binding != b->binding)
		return COMPARE(a->binding, b->binding);
	int order = COMPARE(strspn(y, "_"), strspn(x, "_"));
	return order ? order : COMPARE(strlen(x), strlen(y));
}

static struct symbol_entry choose_alias(const struct symbol_entry *aliases, size_t count,
					bool in_any_order)
{
	const struct symbol_entry *best = NULL;
	for (const struct symbol_entry *alias = aliases; alias < aliases + count; alias++) {
		// To perf, a symbol without a size ends at the next one, even at its own address.
		if (alias->size_is_limit && alias != &aliases[count - 1] && !in_any_order)
			continue;
		int order = best ? compare_names(alias, best) : 1;
		if (!order && in_any_order)
			order = strcmp(best->symbol.name, alias->symbol.name);
		if (order > 0)
			best = alias;
	}
	return best ? *best : *aliases;
}

void symbol_table_finish(struct symbol_table *table, bool in_any_order)
{
	if (!is_sorted(table))
		sort_by_start(table);
	struct symbol_entry *entries = table->entries.items;
	size_t count = table->entries.count, kept = 0;
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && entries[end].symbol.start == entries[first].symbol.start)
			end++;
		struct symbol_entry entry =
			choose_alias(entries + first, end - first, in_any_order);
		struct symbol *symbol = &entry.symbol;
		if (entry.size_is_limit && end < count)
			symbol->size = MIN(symbol->size, entries[end].symbol.start - symbol->start);
		entries[kept++] = entry;
	}
	table->entries.count = kept;
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t offset)
{
	const struct symbol_entry *entries = table->entries.items;
	size_t before = partition_point(i, table->entries.count, entries[i].symbol.start <= offset);
	for (size_t back = 1; back <= MIN(before, MAX_NESTED + 1); back++) {
		const struct symbol *symbol = &entries[before - back].symbol;
		if (offset >= symbol->start && offset - symbol->start < symbol->size)
			return symbol;
	}
	return NULL;
}

void symbol_table_deinit(struct symbol_table *table)
{
	vector_deinit(&table->entries);
	arena_deinit(&table->names);
}
