#include "binary/go/go_file.h"

#include <endian.h>

enum { WORD = 8, MAX_TABLES_TRIED = 16 };

// The words of the runtime's `moduledata` that matter here. Releases add others before the last.
enum {
	MODULE_TABLE,
	MODULE_NAMES,
	MODULE_END_OF_CODE = 21,
	MODULE_TEXT,
	MODULE_FIRST_FUNCTION_DATA = 38,
	MODULE_WORDS = 48,
};

struct go_module {
	uint64_t words[MODULE_WORDS];
};

// The dynamic linker fills the addresses of a position-independent file. Some linkers leave zeroes
// in their places.
static struct cursor relocations_of(const struct elf_file *file)
{
	struct elf_section *section = elf_file_section(file, ".rela.dyn");
	return elf_file_cursor(file, section ? section : elf_file_section(file, ".rela"));
}

static bool next_address(struct cursor *relocations, uint64_t *place, uint64_t *address)
{
	while (!relocations->failed) {
		*place = cursor_u64(relocations);
		uint64_t type = cursor_u64(relocations);
		*address = cursor_u64(relocations);
		if (type == R_X86_64_RELATIVE || type == R_AARCH64_RELATIVE)
			return true;
	}
	return false;
}

static void read_module(const struct elf_file *file, uint64_t elf_vaddr, struct go_module *out)
{
	struct unwind_bytes bytes = elf_file_loaded_bytes(file, elf_vaddr);
	struct cursor c = cursor_make(bytes.bytes, bytes.size, TARGET_SWAP);
	for (size_t i = 0; i < MODULE_WORDS; i++)
		out->words[i] = cursor_u64(&c);
	c = out->words[MODULE_TABLE] ? (struct cursor){ .failed = true } : relocations_of(file);
	for (uint64_t place, address; next_address(&c, &place, &address);)
		if (place - elf_vaddr < sizeof out->words)
			out->words[(place - elf_vaddr) / WORD] = address;
}

// No symbol leads to it in a stripped file, but it starts with the addresses of the table and of
// the table's names.
static bool find_module(const struct elf_file *file, uint64_t table, uint64_t names,
			struct go_module *out)
{
	const uint64_t start[] = { htole64(table), htole64(names) };
	// Relocated constants come before variables, and are the larger part.
	for (size_t i = file->segments.count; i--;) {
		const GElf_Phdr *segment = &file->segments.items[i];
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
			continue;
		struct unwind_bytes data = elf_file_loaded_bytes(file, segment->p_vaddr);
		const uint8_t *found =
			data.size ? memmem(data.bytes, data.size, start, sizeof start) : NULL;
		if (found) {
			read_module(file, data.elf_vaddr + (found - data.bytes), out);
			return true;
		}
	}
	struct cursor c = relocations_of(file);
	size_t tried = 0;
	for (uint64_t place, address; next_address(&c, &place, &address);) {
		if (address != table || tried++ >= MAX_TABLES_TRIED)
			continue;
		read_module(file, place, out);
		if (out->words[MODULE_NAMES] == names)
			return true;
	}
	return false;
}

static bool has_sound_calls(const struct go_table *table)
{
	enum { FUNCTIONS_TESTED = 16 };
	struct go_function function;
	for (uint64_t i = 0, tested = 0; i < table->function_count && tested < FUNCTIONS_TESTED;
	     i++) {
		if (!go_table_function(table, i, &function) || !function.inlined_indexes)
			continue;
		if (!go_has_sound_calls(table, &function))
			return false;
		tested++;
	}
	return true;
}

// Its place in the module differs between releases, so each is tried until the contents fit.
static void find_function_data(const struct elf_file *file, const struct go_module *module,
			       struct go_table *table)
{
	for (size_t i = MODULE_FIRST_FUNCTION_DATA; i < MODULE_WORDS; i++) {
		struct unwind_bytes data = elf_file_loaded_bytes(file, module->words[i]);
		table->function_data = cursor_make(data.bytes, data.size, TARGET_SWAP);
		if (has_sound_calls(table))
			return;
	}
	table->function_data = (struct cursor){ 0 };
}

static bool open_table(const struct elf_file *file, struct unwind_bytes bytes,
		       struct go_table *table)
{
	if (!go_table_init(table, &bytes))
		return false;
	if (table->layout >= GO_1_18) {
		struct go_module module;
		uint64_t names = bytes.elf_vaddr + (table->names.next - bytes.bytes);
		if (!find_module(file, bytes.elf_vaddr, names, &module))
			return false;
		table->text = module.words[MODULE_TEXT];
		// Very large programs have code in several pieces, whose distances the table omits.
		if (go_table_start(table, table->function_count) !=
		    module.words[MODULE_END_OF_CODE])
			return false;
		find_function_data(file, &module, table);
	}
	const GElf_Phdr *code = elf_file_segment_at(file, go_table_start(table, 0));
	return code && code->p_flags & PF_X;
}

// An external linker merges the table of a position-independent program into another section.
static bool search_segment(const struct elf_file *file, const GElf_Phdr *segment, size_t *tried,
			   struct go_table *table)
{
	static const char after_version[] = "\xff\xff\xff\0"; // The rest of the magic, and padding.
	struct unwind_bytes rest = elf_file_loaded_bytes(file, segment->p_vaddr);
	while (rest.size > WORD && *tried < MAX_TABLES_TRIED) {
		const uint8_t *found =
			memmem(rest.bytes + 1, rest.size - 1, after_version, sizeof after_version);
		if (!found)
			break;
		size_t skipped = found - rest.bytes - 1;
		rest = (struct unwind_bytes){ found - 1, rest.size - skipped,
					      rest.elf_vaddr + skipped };
		*tried += go_table_init(table, &rest);
		if (open_table(file, rest, table))
			return true;
		rest = (struct unwind_bytes){ found, rest.size - 1, rest.elf_vaddr + 1 };
	}
	return false;
}

struct go_table go_file_table(const struct elf_file *file)
{
	struct go_table table;
	struct elf_section *section = elf_file_section(file, ".gopclntab");
	if (!section)
		section = elf_file_section(file, ".data.rel.ro.gopclntab");
	if (section && open_table(file, elf_file_contents(file, section), &table))
		return table;
	bool may_be_go =
		file && (file->sections_are_inferred || elf_file_section(file, ".go.buildinfo") ||
			 elf_file_section(file, ".note.go.buildid"));
	size_t tried = 0;
	for (size_t i = may_be_go ? file->segments.count : 0; i--;)
		if (file->segments.items[i].p_type == PT_LOAD &&
		    search_segment(file, &file->segments.items[i], &tried, &table))
			return table;
	return (struct go_table){ 0 };
}

void go_add_symbols(const struct go_table *go, const struct placement *placement,
		    struct symbol_table *table)
{
	struct symbol_section names = { .strings = go->names };
	symbol_section_copy_names(&names, &table->names);
	struct go_function function;
	for (uint64_t i = 0; i < go->function_count; i++) {
		if (!go_table_function(go, i, &function))
			continue;
		struct symbol symbol = {
			.size = function.size,
			.name = symbol_section_name(&names,
						    &(GElf_Sym){ .st_name = function.name }),
		};
		if (*symbol.name && placement_offset(placement, function.start, &symbol.start))
			symbol_table_add(table, symbol, BINDING_GLOBAL, false);
	}
}

size_t go_find_places(const struct go_table *go, uint64_t elf_vaddr, bool with_lines,
		      struct string_table *strings, struct source_place *out, size_t capacity)
{
	struct go_function function;
	if (!go_table_find(go, elf_vaddr, &function) || !function.lines)
		return 0;
	struct go_position position = { .call = elf_vaddr };
	size_t count = 0;
	for (; position.call; count++) {
		if (count == capacity ||
		    !go_find_position(go, &function, position.call, with_lines, &position))
			return 0;
		out[count] = (struct source_place){
			.function = string_table_intern(strings, position.function),
			.file = position.file ? string_table_intern(strings, position.file) : NULL,
			.line = position.line,
			.inlined = position.call,
			.start_line = position.start_line,
		};
	}
	return count;
}
