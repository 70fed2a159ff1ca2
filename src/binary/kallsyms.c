#include "binary/kallsyms.h"

#include "base/text.h"

// The list gives no sizes. A function ends at the next, and the last before a gap after this much.
enum { MAX_FUNCTION_SIZE = 1 << 20, LAST_FUNCTION_SIZE = 4096, MAX_MODULES = 4096 };

static struct symbol_table *table_for(struct kallsyms *kallsyms, const char *module)
{
	if (!module)
		return &kallsyms->core;
	uint32_t id = string_table_id(&kallsyms->module_names, module);
	if (id >= MAX_MODULES)
		return NULL;
	if (id == kallsyms->modules.count)
		vector_add(&kallsyms->modules);
	return &kallsyms->modules.items[id];
}

static void finish(struct symbol_table *table, bool in_any_order)
{
	symbol_table_finish(table, in_any_order);
	vector_for_each(entry, &table->entries)
		if (entry->symbol.size == MAX_FUNCTION_SIZE)
			entry->symbol.size = LAST_FUNCTION_SIZE;
}

void kallsyms_init(struct kallsyms *kallsyms, struct buffer *text,
		   const struct kallsyms_settings *settings)
{
	*kallsyms = (struct kallsyms){ .text = *text };
	*text = (struct buffer){ 0 };
	uint64_t slide = 0, all_addresses = 0;
	const char *anchor = settings->anchor_address ? settings->anchor_name : NULL;
	struct lines lines = lines_make(&kallsyms->text);
	for (char *line; (line = lines_next(&lines));) {
		struct symbol symbol = { .size = MAX_FUNCTION_SIZE };
		const char *type =
			text_take_hex(&line, &symbol.start) ? text_take_word(&line) : NULL;
		if (!type || type[1] || !(symbol.name = text_take_word(&line)))
			continue;
		kallsyms->hidden = !(all_addresses |= symbol.start);
		if (anchor && text_equal(symbol.name, anchor)) {
			slide = settings->anchor_address - symbol.start;
			anchor = NULL;
		}
		if (!strchr("TtWw", *type) || *symbol.name == '$' || !symbol.start)
			continue;
		struct symbol_table *table = table_for(kallsyms, text_take_word(&line));
		enum symbol_binding binding = *type == 'T' ? BINDING_GLOBAL :
					      *type == 't' ? BINDING_LOCAL :
							     BINDING_WEAK;
		if (table)
			symbol_table_add(table, symbol, binding, true);
	}
	kallsyms->moved = slide != 0;
	vector_for_each(entry, &kallsyms->core.entries)
		entry->symbol.start += slide;
	finish(&kallsyms->core, settings->in_any_order);
	vector_for_each(module, &kallsyms->modules)
		finish(module, settings->in_any_order);
}

void kallsyms_deinit(struct kallsyms *kallsyms)
{
	symbol_table_deinit(&kallsyms->core);
	vector_for_each(module, &kallsyms->modules)
		symbol_table_deinit(module);
	vector_deinit(&kallsyms->modules);
	string_table_deinit(&kallsyms->module_names);
	buffer_deinit(&kallsyms->text);
	*kallsyms = (struct kallsyms){ 0 };
}

const struct symbol *kallsyms_find(const struct kallsyms *kallsyms, const char *module,
				   uint64_t address)
{
	const struct symbol *found = module ? NULL : symbol_table_find(&kallsyms->core, address);
	if (found || kallsyms->moved)
		return found;
	for (size_t i = 0; i < kallsyms->modules.count; i++) {
		if (module && !text_equal(module, kallsyms->module_names.strings.items[i]))
			continue;
		// One module's last function may seem to reach into the next module.
		const struct symbol *symbol =
			symbol_table_find(&kallsyms->modules.items[i], address);
		if (symbol && (!found || symbol->start > found->start))
			found = symbol;
	}
	return found;
}
