#include "binary/elf/elf_symbols.h"

#include "base/text.h"
#include "binary/elf/decompress.h"

enum { MAX_NAME_SIZE = 128 << 10 };

bool placement_offset(const struct placement *placement, uint64_t elf_vaddr, uint64_t *offset)
{
	*offset = elf_vaddr + placement->slide;
	return !placement->layout || elf_file_offset(placement->layout, elf_vaddr, offset);
}

struct symbol_section symbol_section_open(const struct elf_file *file, uint32_t type)
{
	const struct elf_section *section = elf_file_section_of_type(file, type);
	if (!section || section->header.sh_link >= file->sections.count)
		return (struct symbol_section){ 0 };
	return (struct symbol_section){
		elf_file_data(file, section),
		elf_file_cursor(file, &file->sections.items[section->header.sh_link]),
	};
}

void symbol_section_copy_names(struct symbol_section *section, struct arena *arena)
{
	size_t size = section->strings.left;
	if (!size)
		return;
	char *copy = arena_string(arena, (const char *)section->strings.next, size);
	// Any number of symbols may share the bytes of one long name, so those are cut.
	enum { STRIDE = MAX_NAME_SIZE / 2 };
	for (size_t start = 0; start + STRIDE <= size; start += STRIDE)
		if (!memchr(copy + start, '\0', STRIDE))
			copy[start + STRIDE - 1] = '\0';
	section->strings.next = (const uint8_t *)copy;
}

const char *symbol_section_name(const struct symbol_section *section, const GElf_Sym *symbol)
{
	return symbol->st_name < section->strings.left ?
		       (const char *)section->strings.next + symbol->st_name :
		       "";
}

// A module's sections all start at 0. The kernel puts those that stay in memory one after another.
static uint64_t *lay_out_module(const struct elf_file *file)
{
	uint64_t *starts = memory_alloc(file->sections.count, sizeof *starts), end = 0;
	for (size_t i = 0; i < file->sections.count; i++) {
		const struct elf_section *section = &file->sections.items[i];
		uint64_t alignment = MAX(section->header.sh_addralign, 1);
		starts[i] = UINT64_MAX;
		if (section->header.sh_flags & SHF_EXECINSTR &&
		    !text_starts_with(section->name, ".init")) {
			starts[i] = (end + alignment - 1) & ~(alignment - 1);
			end = starts[i] + section->header.sh_size;
		}
	}
	return starts;
}

// The section of code that a symbol lies in, or NULL.
static const GElf_Shdr *find_home(const struct elf_file *file, const GElf_Sym *symbol)
{
	if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= SHN_LORESERVE)
		return NULL;
	size_t index = symbol->st_shndx;
	if (file->sections_are_inferred) // Its ".text" may hold constants too.
		for (index = 0; index < file->sections.count; index++) {
			const GElf_Shdr *header = &file->sections.items[index].header;
			if (header->sh_flags & SHF_EXECINSTR &&
			    GELF_ST_TYPE(symbol->st_info) != STT_OBJECT &&
			    symbol->st_value - header->sh_addr < header->sh_size)
				break;
		}
	const GElf_Shdr *home =
		index < file->sections.count ? &file->sections.items[index].header : NULL;
	return home && home->sh_flags & SHF_EXECINSTR ? home : NULL;
}

static bool names_code(const GElf_Sym *symbol, const char *name)
{
	unsigned type = GELF_ST_TYPE(symbol->st_info);
	if (type != STT_NOTYPE)
		return type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT;
	// Hidden labels are compiler plug-ins' marks, and "$x" and its kin tell code from data.
	return GELF_ST_VISIBILITY(symbol->st_other) != STV_HIDDEN && *name != '$' &&
	       !text_starts_with(name, ".L");
}

static enum symbol_binding binding_of(const GElf_Sym *symbol)
{
	if (GELF_ST_BIND(symbol->st_info) == STB_WEAK)
		return BINDING_WEAK;
	return GELF_ST_BIND(symbol->st_info) == STB_GLOBAL ? BINDING_GLOBAL : BINDING_LOCAL;
}

static void add_section(const struct elf_file *file, uint32_t type,
			const struct placement *placement, struct symbol_table *table)
{
	struct symbol_section section = symbol_section_open(file, type);
	symbol_section_copy_names(&section, &table->names);
	SCOPED(memory_release)
	uint64_t *module_starts = file->header.e_type == ET_REL ? lay_out_module(file) : NULL;
	vector_reserve(&table->entries, section.data ? section.data->d_size / sizeof(GElf_Sym) : 0);
	GElf_Sym symbol;
	for (int i = 1; gelf_getsym(section.data, i, &symbol); i++) {
		struct symbol out = { .size = symbol.st_size,
				      .name = symbol_section_name(&section, &symbol) };
		const GElf_Shdr *home = find_home(file, &symbol);
		if (!home || !*out.name || !names_code(&symbol, out.name))
			continue;
		uint64_t base = module_starts ? module_starts[symbol.st_shndx] : 0;
		// The lowest bit of an ARM address marks Thumb code.
		uint64_t value = file->arch == ARCH_ARM ? symbol.st_value & ~1ULL : symbol.st_value;
		if (base == UINT64_MAX || value - home->sh_addr >= home->sh_size ||
		    !placement_offset(placement, base + value, &out.start))
			continue;
		if (!symbol.st_size)
			out.size = home->sh_size - (value - home->sh_addr);
		symbol_table_add(table, out, binding_of(&symbol), !symbol.st_size);
	}
}

static void add_mini_debug_info(const struct elf_file *file, const struct placement *placement,
				struct symbol_table *table)
{
	struct cursor packed = elf_file_cursor(file, elf_file_section(file, ".gnu_debugdata"));
	if (!packed.left)
		return;
	SCOPED(buffer_deinit) struct buffer bytes = { 0 };
	SCOPED(elf_file_release) struct elf_file *inner = NULL;
	struct error *err = decompress(packed.next, packed.left, 0, &bytes);
	if (!err)
		err = elf_file_from_buffer(&bytes, "its content", &inner);
	if (!err)
		add_section(inner, SHT_SYMTAB, placement, table);
	notes_add_error(file->notes, error_wrap(err, "%s: .gnu_debugdata", file->path));
}

void elf_add_symbols(const struct elf_file *file, const struct placement *placement,
		     struct symbol_table *table)
{
	if (!file)
		return;
	add_section(file, SHT_SYMTAB, placement, table);
	add_mini_debug_info(file, placement, table);
	add_section(file, SHT_DYNSYM, placement, table);
}

void elf_add_variables(const struct elf_file *file, struct symbol_table *table)
{
	static const uint32_t types[] = { SHT_SYMTAB, SHT_DYNSYM };
	for (size_t t = 0; file && t < ARRAY_SIZE(types); t++) {
		struct symbol_section section = symbol_section_open(file, types[t]);
		symbol_section_copy_names(&section, &table->names);
		GElf_Sym symbol;
		for (int i = 1; gelf_getsym(section.data, i, &symbol); i++) {
			struct symbol variable = { .start = symbol.st_value,
						   .size = symbol.st_size,
						   .name = symbol_section_name(&section, &symbol) };
			if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && variable.size &&
			    *variable.name && symbol.st_shndx != SHN_UNDEF)
				symbol_table_add(table, variable, binding_of(&symbol), false);
		}
	}
}

bool elf_variable_address(const struct elf_file *file, uint64_t code_offset, uint64_t distance,
			  uint64_t *elf_vaddr)
{
	// The mapping may begin in the page of an earlier segment, which is loaded elsewhere.
	const GElf_Phdr *code = NULL;
	vector_for_each(segment, &file->segments)
		if (!code && segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    code_offset < segment->p_offset + segment->p_filesz)
			code = segment;
	*elf_vaddr = code ? code->p_vaddr - code->p_offset + code_offset + distance : 0;
	vector_for_each(segment, &file->segments)
		if (code && segment->p_type == PT_LOAD && segment->p_flags & PF_W &&
		    *elf_vaddr - segment->p_vaddr < segment->p_memsz)
			return true;
	return false;
}

bool elf_find_symbol(const struct elf_file *file, const char *name, uint64_t *elf_vaddr)
{
	struct symbol_section section = symbol_section_open(file, SHT_SYMTAB);
	size_t size = strlen(name) + 1;
	GElf_Sym symbol;
	for (int i = 1; gelf_getsym(section.data, i, &symbol); i++) {
		if (symbol.st_name + size <= section.strings.left &&
		    memcmp(section.strings.next + symbol.st_name, name, size) == 0) {
			*elf_vaddr = symbol.st_value;
			return true;
		}
	}
	return false;
}
