#include "analysis/annotation/annotation.h"

#include "base/text.h"

// A C++ function goes by its name with or without its parameters.
static bool name_matches(const char *name, const char *wanted)
{
	if (!name || !text_starts_with(name, wanted))
		return false;
	char next = name[strlen(wanted)];
	return !next || next == '(';
}

static bool is_language(const struct binary *binary)
{
	return binary && binary_desc(binary)->kind == BINARY_LANGUAGE;
}

uint32_t entry_language_frame(const struct profile *profile, const struct profile_entry *entry)
{
	for (uint32_t id = entry->stack; id; id = profile->stacks.items[id].caller)
		if (is_language(profile->frames.items[profile->stacks.items[id].frame].binary))
			return profile->stacks.items[id].frame;
	return entry->leaf;
}

// A language's function also goes by the end of its name: "decode" for "json.JSONDecoder.decode".
static bool is_qualified(const char *name, const char *wanted)
{
	return text_ends_with(name, wanted) && strlen(name) > strlen(wanted) &&
	       strchr(".:#\\", name[strlen(name) - strlen(wanted) - 1]);
}

static bool is_called(const struct sampled_function *function, const struct profile *profile,
		      const char *name)
{
	return text_equal(function->symbol->name, name) ||
	       (is_language(function->binary) && is_qualified(function->symbol->name, name)) ||
	       name_matches(binary_symbol_name(function->binary, function->symbol), name);
}

static bool has_inlined(const struct sampled_function *function, const struct profile *profile,
			const char *name)
{
	if (is_language(function->binary))
		return false;
	vector_for_each(id, &function->entries) {
		uint64_t offset = profile->frames.items[profile->entries.items[*id].leaf].offset;
		const struct source_place *places;
		size_t count = binary_find_places(function->binary, offset, false, &places);
		for (size_t i = 0; i < count; i++)
			if (name_matches(places[i].function, name))
				return true;
	}
	return false;
}

// Moves the functions that pass the test.
static void pick(sampled_function_vector *from, const struct profile *profile, const char *name,
		 typeof(is_called) *test, sampled_function_vector *to)
{
	vector_for_each(function, from) {
		if (!name || test(function, profile, name)) {
			vector_push(to, *function);
			function->entries = (u32_vector){ 0 };
		}
	}
}

static void add_entry(sampled_function_vector *all, struct id_map *positions,
		      const struct profile_frame *frame, uint32_t entry)
{
	const struct symbol *symbol =
		frame->binary ? binary_find_symbol(frame->binary, frame->offset) : NULL;
	if (!symbol)
		return;
	struct id_entry *known = id_map_put(positions, (uintptr_t)symbol);
	if (!known->number) {
		vector_push(all, (struct sampled_function){ frame->binary, symbol });
		known->number = all->count;
	}
	vector_push(&all->items[known->number - 1].entries, entry);
}

void sampled_functions_find(const struct profile *profile, const char *name,
			    sampled_function_vector *out)
{
	SCOPED(sampled_functions_deinit) sampled_function_vector all = { 0 };
	SCOPED(id_map_deinit) struct id_map positions = { 0 }; // By symbol, from 1.
	for (uint32_t id = 0; id < profile->entries.count; id++) {
		const struct profile_entry *entry = &profile->entries.items[id];
		uint32_t language_frame = entry_language_frame(profile, entry);
		add_entry(&all, &positions, &profile->frames.items[entry->leaf], id);
		if (language_frame != entry->leaf)
			add_entry(&all, &positions, &profile->frames.items[language_frame], id);
	}
	pick(&all, profile, name, is_called, out);
	if (!out->count)
		pick(&all, profile, name, has_inlined, out);
}

static int heaviest_first(const void *a, const void *b)
{
	const struct sampled_function *left = a, *right = b;
	int order = COMPARE(right->period, left->period);
	return order ? order : strcmp(left->symbol->name, right->symbol->name);
}

void sampled_functions_sort(sampled_function_vector *functions, const struct profile *profile,
			    uint32_t event)
{
	vector_for_each(function, functions) {
		function->period = 0;
		vector_for_each(id, &function->entries)
			if (profile->entries.items[*id].event == event)
				function->period += MAX(profile->entries.items[*id].period, 1);
	}
	vector_sort(functions, heaviest_first);
}

void sampled_functions_deinit(sampled_function_vector *functions)
{
	vector_for_each(function, functions)
		vector_deinit(&function->entries);
	vector_deinit(functions);
}

static int ascending(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

struct error *sampled_function_list(const struct sampled_function *function,
				    const struct profile *profile, bool intel_syntax,
				    struct listing **out)
{
	SCOPED(vector_release) u64_vector starts = { 0 };
	const u32_vector *own = &function->entries;
	for (size_t i = 0; i < (own->count ?: profile->entries.count); i++) {
		const struct profile_entry *entry =
			&profile->entries.items[own->count ? own->items[i] : i];
		const struct profile_frame *leaf = &profile->frames.items[entry->leaf];
		if (leaf->binary == function->binary &&
		    leaf->offset - function->symbol->start < function->symbol->size)
			vector_push(&starts, leaf->offset + leaf->is_return);
	}
	// Lines that only call are listed too.
	for (size_t i = 0; is_language(function->binary) && i < profile->frames.count; i++) {
		const struct profile_frame *frame = &profile->frames.items[i];
		if (frame->binary == function->binary &&
		    frame->offset - function->symbol->start < function->symbol->size)
			vector_push(&starts, frame->offset);
	}
	vector_sort(&starts, ascending);
	return listing_create(function->binary, function->symbol, &starts, intel_syntax, out);
}
