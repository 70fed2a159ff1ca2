#include "binary/kernel/variables.h"

#include "base/text.h"
#include "binary/kernel/kernel.h"
#include "binary/kind.h"

// The list gives no sizes, so a variable ends at the next one or after this.
enum { MAX_VARIABLE_SIZE = 4096 };

// The linker's marks for the ends of sections are listed even where variables are not.
static bool is_section_mark(const char *name)
{
	return text_starts_with(name, "__start") || text_starts_with(name, "__stop") ||
	       text_starts_with(name, "__end") || (name[0] == '_' && name[1] != '_') ||
	       (name[0] == '_' && (text_ends_with(name, "_start") ||
				   text_ends_with(name, "_begin") || text_ends_with(name, "_end")));
}

void kernel_list_variables(struct binary *kernel, struct symbol_table *out)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	error_destroy(kernel_read_kallsyms(kernel->files.search, &kernel->desc, &text));
	uint64_t slide = binary_files_kallsyms(&kernel->files)->slide;
	struct lines lines = lines_make(&text);
	for (char *line; (line = lines_next(&lines));) {
		uint64_t address = 0;
		const char *type = text_take_hex(&line, &address) ? text_take_word(&line) : NULL;
		const char *name = type && strchr("BbDd", *type) ? text_take_word(&line) : NULL;
		// In another boot, a module lies elsewhere.
		if (!name || !address || (slide && text_take_word(&line)))
			continue;
		// A mark still ends the variable before it.
		bool is_mark = is_section_mark(name);
		struct symbol variable = { address + slide, is_mark ? 1 : MAX_VARIABLE_SIZE,
					   arena_string(&out->names, name, strlen(name)) };
		symbol_table_add(out, variable, is_mark ? BINDING_WEAK : BINDING_GLOBAL, true);
	}
	symbol_table_finish(out, true);
}
