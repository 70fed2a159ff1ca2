#include "base/containers/string_table.h"

uint32_t string_table_id(struct string_table *table, const char *string)
{
	size_t length = strlen(string);
	uint64_t hash = hash_bytes(string, length);
	uint32_t id;
	for (struct hash_probe probe = hash_probe_start(&table->index, hash);
	     hash_probe_next(&probe, &id);)
		if (strcmp(table->strings.items[id], string) == 0)
			return id;
	id = table->strings.count;
	hash_index_add(&table->index, hash, id);
	vector_push(&table->strings, arena_string(&table->arena, string, length));
	return id;
}

const char *string_table_intern(struct string_table *table, const char *string)
{
	uint32_t id = string_table_id(table, string);
	return table->strings.items[id];
}

void string_table_deinit(struct string_table *table)
{
	vector_deinit(&table->strings);
	hash_index_deinit(&table->index);
	arena_deinit(&table->arena);
}
