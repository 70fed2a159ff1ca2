#include "binary/kernel/kallsyms.h"

#include "base/containers/search.h"
#include "base/text.h"
#include "binary/symbol_table.h"

// The index is the two anchors, the number of entries, the entries by address, and their names. An
// entry is an address, and the offset of two strings: its name, and its module's or "".
enum { ENTRY_WORDS = 2 };

// The list gives no sizes. A function ends at the next, and the last before a gap after a page.
enum { MAX_FUNCTION_SIZE = 1 << 20, LAST_FUNCTION_SIZE = 4096 };

struct listing {
	struct symbol_table functions;
	VECTOR(const char *) modules; // By the rank of the function.
};

static void read_line(struct kallsyms *kallsyms, struct listing *listing, char *line)
{
	struct symbol symbol = { .size = 1 };
	const char *type = text_take_hex(&line, &symbol.start) ? text_take_word(&line) : NULL;
	if (!type || type[1] || !(symbol.name = text_take_word(&line)))
		return;
	kallsyms->hidden = !symbol.start && !listing->modules.count;
	if (text_equal(symbol.name, "_text"))
		kallsyms->text_address = symbol.start;
	else if (text_equal(symbol.name, "_stext"))
		kallsyms->stext_address = symbol.start;
	if (!strchr("TtWw", *type) || *symbol.name == '$' || !symbol.start)
		return;
	enum symbol_binding binding = *type == 'T' ? BINDING_GLOBAL : BINDING_WEAK;
	symbol_table_add(&listing->functions, symbol, *type == 't' ? BINDING_LOCAL : binding, true);
	const char *module = text_take_word(&line);
	vector_push(&listing->modules, module ? module : "");
}

static bool read_index(struct kallsyms *kallsyms, struct cursor index)
{
	kallsyms->text_address = cursor_u64(&index);
	kallsyms->stext_address = cursor_u64(&index);
	kallsyms->entries = cursor_words(&index, (uint64_t)cursor_u32(&index) * ENTRY_WORDS);
	kallsyms->names = index;
	return !index.failed;
}

void kallsyms_init(struct kallsyms *kallsyms, struct buffer *text, bool in_any_order)
{
	*kallsyms = (struct kallsyms){ 0 };
	struct listing listing = { 0 };
	struct lines lines = lines_make(text);
	for (char *line; (line = lines_next(&lines));)
		read_line(kallsyms, &listing, line);
	symbol_table_finish(&listing.functions, in_any_order);

	struct buffer *out = &kallsyms->compiled;
	buffer_put_u64(out, kallsyms->text_address);
	buffer_put_u64(out, kallsyms->stext_address);
	buffer_put_u32(out, listing.functions.entries.count);
	SCOPED(buffer_deinit) struct buffer names = { 0 };
	vector_for_each(entry, &listing.functions.entries) {
		buffer_put_u64(out, entry->symbol.start);
		buffer_put_u64(out, names.size);
		buffer_put_string(&names, entry->symbol.name);
		buffer_put_string(&names, listing.modules.items[entry->rank]);
	}
	buffer_put(out, names.bytes, names.size);
	read_index(kallsyms, cursor_make(out->bytes, out->size, false));
	symbol_table_deinit(&listing.functions);
	vector_deinit(&listing.modules);
}

bool kallsyms_init_from_copy(struct kallsyms *kallsyms, struct mapped_file *file, size_t offset)
{
	*kallsyms = (struct kallsyms){ .copy = *file };
	*file = (struct mapped_file){ 0 };
	struct cursor index = cursor_make(kallsyms->copy.bytes, kallsyms->copy.size, false);
	cursor_take(&index, offset, 1);
	if (read_index(kallsyms, index))
		return true;
	kallsyms_deinit(kallsyms);
	return false;
}

void kallsyms_deinit(struct kallsyms *kallsyms)
{
	symbol_log_deinit(&kallsyms->found);
	buffer_deinit(&kallsyms->compiled);
	mapped_file_deinit(&kallsyms->copy);
	*kallsyms = (struct kallsyms){ 0 };
}

void kallsyms_anchor(struct kallsyms *kallsyms, const char *name, uint64_t address)
{
	uint64_t listed = 0;
	if (name && text_equal(name, "_text"))
		listed = kallsyms->text_address;
	else if (name && text_equal(name, "_stext"))
		listed = kallsyms->stext_address;
	kallsyms->slide = listed && address ? address - listed : 0;
}

static uint64_t entry_address(const struct kallsyms *kallsyms, size_t index)
{
	return word_at(&kallsyms->entries, index * ENTRY_WORDS);
}

const struct symbol *kallsyms_find(struct kallsyms *kallsyms, const char *module, uint64_t address)
{
	size_t count = kallsyms->entries.count / ENTRY_WORDS;
	uint64_t listed = address - kallsyms->slide;
	size_t next = partition_point(i, count, entry_address(kallsyms, i) <= listed);
	if (!next)
		return NULL;
	uint64_t start = entry_address(kallsyms, next - 1);
	uint64_t gap = next < count ? entry_address(kallsyms, next) - start : UINT64_MAX;
	struct cursor names = kallsyms->names;
	cursor_take(&names, word_at(&kallsyms->entries, (next - 1) * ENTRY_WORDS + 1), 1);
	struct symbol symbol = { start + kallsyms->slide,
				 gap <= MAX_FUNCTION_SIZE ? gap : LAST_FUNCTION_SIZE,
				 cursor_string(&names) };
	const char *owner = cursor_string(&names);
	if (names.failed || listed - start >= symbol.size || (*owner && kallsyms->slide) ||
	    (module && !text_equal(module, owner)))
		return NULL;
	const struct logged_symbol *known = symbol_log_find(&kallsyms->found, address);
	return &(known ? known : symbol_log_add(&kallsyms->found, &symbol))->symbol;
}
