#include "binary/language.h"

#include "base/containers/interned.h"
#include "base/containers/string_table.h"
#include "binary/kind.h"

enum { MAX_FUNCTIONS = 1 << 22, MAX_LANGUAGES = 64 };

// A language's binary has these in an id_map, by their numbers.
struct language_symbol {
	struct symbol symbol;
	struct language_function function;
};

struct function_key {
	const char *language, *name, *file;
	uint64_t start_line;
};

struct function_table {
	struct binary_set *binaries;
	struct string_table strings;
	INTERNED(struct function_key) known; // While recording: by number, less one.
	struct id_map binary_by_number, binary_by_language;
};

struct function_table *function_table_create(struct binary_set *binaries)
{
	struct function_table *table = NEW(struct function_table);
	table->binaries = binaries;
	return table;
}

void function_table_destroy(struct function_table *table)
{
	string_table_deinit(&table->strings);
	interned_deinit(&table->known);
	id_map_deinit(&table->binary_by_number);
	id_map_deinit(&table->binary_by_language);
	free(table);
}

static struct binary *get_binary(struct function_table *table, const char *language)
{
	uint32_t id = string_table_id(&table->strings, language);
	struct binary *binary = id_map_get(&table->binary_by_language, id);
	if (binary || table->binary_by_language.count == MAX_LANGUAGES)
		return binary;
	SCOPED(memory_release) char *path = string_printf("[%s]", language);
	binary = binary_set_get(table->binaries, &(struct binary_desc){ BINARY_LANGUAGE, path });
	id_map_put(&table->binary_by_language, id)->pointer = binary;
	return binary;
}

static const char *keep(struct binary *binary, const char *text)
{
	return arena_string(&binary->arena, text, strlen(text));
}

void function_table_put(struct function_table *table, uint32_t number,
			const struct language_function *function)
{
	struct binary *binary = get_binary(table, function->language);
	if (!binary || id_map_find(&table->binary_by_number, number))
		return;
	struct language_symbol *kept = arena_alloc(&binary->arena, sizeof *kept);
	kept->function = *function;
	kept->function.language = keep(binary, function->language);
	kept->function.name = keep(binary, function->name);
	kept->function.file = keep(binary, function->file);
	kept->symbol =
		(struct symbol){ language_offset(number, 0), MAX_LINE + 1, kept->function.name };
	id_map_put(binary->state, number)->pointer = kept;
	id_map_put(&table->binary_by_number, number)->pointer = binary;
}

uint32_t function_table_intern(struct function_table *table,
			       const struct language_function *function)
{
	if (table->known.count == MAX_FUNCTIONS)
		return 0;
	struct function_key key = { string_table_intern(&table->strings, function->language),
				    string_table_intern(&table->strings, function->name),
				    string_table_intern(&table->strings, function->file),
				    function->start_line };
	uint32_t number = intern(&table->known, key) + 1;
	function_table_put(table, number, function);
	return number;
}

struct binary *function_table_binary(const struct function_table *table, uint32_t number)
{
	return id_map_get(&table->binary_by_number, number);
}

const struct language_function *binary_language_function(const struct binary *binary,
							 uint64_t offset)
{
	const struct language_symbol *found =
		binary->desc.kind == BINARY_LANGUAGE ?
			id_map_get(binary->state, offset >> LINE_BITS) :
			NULL;
	return found ? &found->function : NULL;
}

static void init(struct binary *binary)
{
	binary->state = NEW(struct id_map);
}

static void deinit(struct binary *binary)
{
	id_map_deinit(binary->state);
	free(binary->state);
}

static const struct symbol *find_symbol(struct binary *binary, uint64_t offset)
{
	const struct language_symbol *found = id_map_get(binary->state, offset >> LINE_BITS);
	return found ? &found->symbol : NULL;
}

static size_t find_places(struct binary *binary, uint64_t offset, bool with_lines,
			  struct source_place *out)
{
	const struct language_function *function = binary_language_function(binary, offset);
	if (function)
		*out = (struct source_place){ function->name,
					      *function->file ? function->file : NULL,
					      offset & MAX_LINE,
					      .start_line = function->start_line };
	return function != NULL;
}

const struct binary_ops language_binary_ops = {
	.init = init,
	.deinit = deinit,
	.find_symbol = find_symbol,
	.find_places = find_places,
};
